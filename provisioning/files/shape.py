"""What a fabric's file holds. The inventory's own actions judge the values."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BeforeValidator, Field, model_validator

from drivers.registry import DRIVERS
from lossless.intent import Intent
from lossless.profile import Name
from lossless.values import PortRef, Value

if TYPE_CHECKING:
    Platform = str
else:
    Platform = Literal[*sorted(DRIVERS), ""]


class Entry(Value):
    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, given: Any) -> Any:
        """A key with nothing after it is as good as left out."""
        if not isinstance(given, dict):
            return given
        return {
            key: value for key, value in given.items() if value is not None or key not in cls.model_fields
        }


class FabricEntry(Entry):
    """The name says which fabric is meant. Settings that are left out stay as they are."""

    name: Name
    description: str | None = Field(default=None, max_length=2000)
    changes_enabled: bool | None = None
    second_approver: bool | None = None
    soak_seconds: int | None = None
    read_interval_seconds: int | None = None
    poll_interval_seconds: int | None = None
    worker_group: str | None = None


class CredentialEntry(Entry):
    """Secrets are never in a file. A new credential is suspended until one is stored in the portal."""

    name: Name
    username: str | None = Field(default=None, description="Left out, it stays as it is.")


class PortEntry(Entry):
    name: str
    kind: Literal["physical", "lag", "vnic", "management", "infiniband"] = "physical"
    mac: str | None = None
    description: str = ""
    speed_mbps: int | None = None
    members: tuple[str, ...] = ()


def _named(given: Any) -> Any:
    return {"name": given} if isinstance(given, str) else given


def _lowered(given: Any) -> Any:
    return given.lower() if isinstance(given, str) else given


class Reach(Entry):
    """Where a controller is managed. The protocol and port default to the platform's."""

    address: str = ""
    port: int | None = None
    protocol: Literal["ssh", "winrm_https", "winrm_http", "snmp"] | None = None
    credential: Name | None = None
    legacy_algorithms: bool = False


class _Record(Entry):
    name: Name
    platform: Annotated[Platform, BeforeValidator(_lowered)] = ""
    description: str = ""
    site: str = ""
    rack: str = ""
    tags: tuple[str, ...] = ()
    managed: bool = True
    kind: str = ""
    noted_address: str = ""
    model: str = ""
    serial: str = ""


class DeviceEntry(Reach, _Record):
    """Once the device has been read, its own model, serial and ports count instead of these."""

    controllers: dict[Annotated[int, Field(ge=2, le=16)], Reach] = Field(default_factory=dict)
    ports: tuple[
        Annotated[PortEntry, BeforeValidator(_named, json_schema_input_type=PortEntry | str)], ...
    ] = ()


class CableEntry(Entry):
    """Each end is a device and its port."""

    a: PortRef
    b: PortRef
    label: str = ""


class FabricFile(Entry):
    """A fabric's inventory and intent. A section that is left out is left alone."""

    format: int = Field(default=1, ge=1, le=1)
    fabric: FabricEntry
    credentials: tuple[CredentialEntry, ...] | None = None
    devices: tuple[DeviceEntry, ...] | None = None
    cables: tuple[CableEntry, ...] | None = None
    intent: Intent | None = None


RECORD_FIELDS = tuple(_Record.model_fields)


def json_schema() -> dict[str, Any]:
    return {"$schema": "https://json-schema.org/draft/2020-12/schema"} | FabricFile.model_json_schema()
