from typing import Any

import django_tables2 as tables

from core.access import Actor
from core.tables import ButtonsColumn, FabricColumn
from core.templatetags.pages import badge
from inventory import credentials
from inventory.models import Credential, Network, Port, Profile
from inventory.templatetags.inventory import speed
from lossless.history import describe_subnet, profile_facts
from lossless.wording import describe


class CredentialButtons(ButtonsColumn):
    def render(
        self, record: Credential, table: tables.Table, value: None, bound_column: Any, **others: Any
    ) -> str:
        actor = Actor.of(table.request)
        if not actor.can(credentials.right_to_alter(actor, record), record.fabric_id):
            return ""
        return str(super().render(record, table, value, bound_column, **others))


class CredentialTable(tables.Table):
    name = tables.Column()
    fabric = FabricColumn(order_by="fabric__name")
    username = tables.Column("User name")
    rejections = tables.Column("Status")
    devices = tables.Column("Used by")
    stored_by = tables.Column(order_by="stored_by__username")
    buttons = CredentialButtons("inventory/credential_buttons.html")

    def render_rejections(self, record: Credential) -> str:
        if record.suspended:
            return badge("suspended", "Suspended: enter it again")
        if record.rejections:
            return badge("warning", f"Rejected {record.rejections} of {record.MAX_REJECTIONS} times")
        return badge("good", "Works") if record.proven else badge("unknown", "Not tried yet")

    def render_devices(self, value: int) -> str:
        return f"{value} device{'' if value == 1 else 's'}"


class LinkTable(tables.Table):
    a_device = tables.Column("Device", "a__device", linkify=True, order_by=("a__device__name", "a__position"))
    a = tables.Column("Port", "a__name", linkify=("port", [tables.A("a_id")]), orderable=False)
    b_device = tables.Column(
        "To device", "b__device", linkify=True, order_by=("b__device__name", "b__position")
    )
    b = tables.Column("Port", "b__name", linkify=("port", [tables.A("b_id")]), orderable=False)
    fabric = FabricColumn(order_by="fabric__name")
    observed = tables.Column("Known from")
    buttons = ButtonsColumn("inventory/link_buttons.html")

    def render_observed(self, value: bool) -> str:
        return "LLDP" if value else "Entered by hand"


class PortTable(tables.Table):
    device = tables.Column(
        linkify=True, order_by=("device__name", "position"), attrs={"td": {"class": "nowrap"}}
    )
    name = tables.Column("Port", linkify=True)
    fabric = FabricColumn(order_by="device__fabric__name")
    kind = tables.Column()
    mac = tables.Column("MAC", attrs={"td": {"class": "mono"}})
    speed = tables.Column("Speed", "document__speed_mbps", orderable=False)
    description = tables.Column("Description", "document__description", orderable=False)
    entered = tables.Column("Known from")

    def render_speed(self, value: int) -> str:
        return speed(value)

    def render_entered(self, record: Port) -> str:
        return "Entered" if record.entered else "The device" if record.present else "An earlier read"


class ProfileTable(tables.Table):
    name = tables.Column(linkify=True)
    fabric = FabricColumn(order_by="fabric__name")
    transport = tables.Column("Transport", "document__transport")
    flow_control = tables.Column("Flow control", "document__flow_control")
    marking = tables.Column("Marking", "document__marking")
    storage = tables.Column("Storage class", empty_values=(), orderable=False)
    mtu = tables.Column("MTU", "document__mtu")
    network_count = tables.Column("Networks")

    def render_transport(self, value: str) -> str:
        return describe("", value)

    render_flow_control = render_marking = render_transport

    def render_storage(self, record: Profile) -> str:
        return profile_facts(record.design).get("Storage class", "none")


class NetworkTable(tables.Table):
    name = tables.Column(linkify=True)
    fabric = FabricColumn(order_by="fabric__name")
    side = tables.Column()
    purpose = tables.Column()
    profile = tables.Column(linkify=True, order_by="profile__name")
    subnets = tables.Column(orderable=False)
    port_count = tables.Column("Ports")

    def render_subnets(self, record: Network) -> str:
        first, more = record.subnet_designs[:2], len(record.subnets) - 2
        return "; ".join(map(describe_subnet, first)) + (f" and {more} more" if more > 0 else "") or "none"


class GrantTable(tables.Table):
    user = tables.Column(order_by="user__username")
    role = tables.Column()
    fabric = FabricColumn(default="Every fabric")
    buttons = ButtonsColumn("inventory/grant_buttons.html")
