from inventory.models.cables import *  # noqa: F403
from inventory.models.designs import *  # noqa: F403
from inventory.models.devices import *  # noqa: F403
from inventory.models.fabrics import *  # noqa: F403
from inventory.models.logins import *  # noqa: F403
from inventory.models.replacements import *  # noqa: F403
from inventory.models.sheets import *  # noqa: F403
