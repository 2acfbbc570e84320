from telemetry.models.alerts import *  # noqa: F403
from telemetry.models.counters import *  # noqa: F403
from telemetry.models.diagnostics import *  # noqa: F403
from telemetry.models.findings import *  # noqa: F403
