"""Actions on jump hosts. They take an admin, as whoever pins a key decides where a credential goes."""

from collections.abc import Mapping
from typing import Any

from django.core.exceptions import ValidationError

from core import audit, edits
from core.access import Actor, Right
from core.errors import Conflict
from inventory import fabrics
from inventory.models import JumpHost


def save(actor: Actor, jump: JumpHost, values: Mapping[str, Any]) -> JumpHost:
    """Moving it clears its pin, unless another is given. Saving allows one more login after a rejection."""
    values = dict(values)
    fabric = fabrics.owner(actor, jump, values)
    actor.require(Right.ADMINISTER, fabric.pk)
    with audit.action():
        direct = fabric.credentials.filter(jump_host=None)
        if "credential" in values and not direct.filter(pk=values["credential"].pk).exists():
            raise ValidationError(
                {"credential": "Choose one of this fabric's that does not itself use a jump host."}
            )
        if jump.pk:
            jump.refresh_from_db()
            if any(
                values.get(name, getattr(jump, name)) != getattr(jump, name) for name in ("address", "port")
            ):
                values["presented"] = ""
                if values.get("pin", jump.pin) == jump.pin:
                    values["pin"] = ""
            values["login_rejected"] = False
        return edits.save(actor, jump, values)


def delete(actor: Actor, jump: JumpHost) -> None:
    actor.require(Right.ADMINISTER, jump.fabric_id)
    with audit.action():
        if credential := jump.credentials.first():
            raise Conflict(f"The credential {credential} still goes through this jump host.")
        edits.delete(actor, jump, "name", "address", "pin")
