"""Settings come from the environment and the data folder. docs/running.md lists the variables."""

from portal.settings.api import *  # noqa: F403
from portal.settings.base import *  # noqa: F403
from portal.settings.devices import *  # noqa: F403
from portal.settings.security import *  # noqa: F403
from portal.settings.servers import *  # noqa: F403
from portal.settings.web import *  # noqa: F403
