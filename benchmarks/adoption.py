"""Times the wizards: `python manage.py shell -c "from benchmarks import adoption; adoption.main()"`.

Run it on an empty database. Each size is built in a transaction that is rolled back.
"""

import time
from datetime import timedelta

from django.db import transaction
from django.urls import reverse
from django.utils import timezone

from benchmarks import estate, pages
from core import tokens
from core.access import PORTAL, Actor
from core.models import User
from inventory import intents
from provisioning.wizards.adopt import actions as adoption
from provisioning.wizards.replace import actions as replacement

SIZES = (100, 1000)


def measure(size: int) -> None:
    fabric, client = estate.build(size), pages.signed_in()
    client.defaults["HTTP_AUTHORIZATION"] = (
        f"Token {tokens.create(Actor(User.objects.get(username='benchmark')), name='b')[1]}"
    )

    def show(**addresses: str) -> None:
        for name, url in addresses.items():
            estate.freshen(fabric)
            print(
                "{:>5} {:20}{:9.1f} ms {:3} queries {:4} kB".format(
                    size, name, *pages.cost_of(client, url, 3)
                )
            )

    def members() -> set[object]:
        return {(network.side, ref) for network, ref in intents.current(fabric).memberships()}

    built = members()
    fabric.revisions.all().delete()
    fabric.profiles.all().delete()
    show(
        devices=reverse("adopt", args=[fabric.pk]),
        neighbours=reverse("adopt_neighbours", args=[fabric.pk]),
        design=reverse("adopt_design", args=[fabric.pk]),
        design_api=f"/api/v1/adoption/{fabric.pk}/",
    )
    digest, start = adoption.find(fabric).digest, time.process_time()
    adoption.accept(PORTAL, fabric, digest=digest)
    print(f"{size:>5} {'accept':20}{(time.process_time() - start) * 1000:9.1f} ms")
    print(
        f"{size:>5} found {len(members() & built):,} of {len(built):,} members, and {len(members() - built):,} others"
    )
    network, switch = fabric.networks.first(), fabric.devices.get(name="leaf-a01")
    spare = replacement.start(PORTAL, switch, reason="Dead", until=timezone.now() + timedelta(hours=1))
    spare.confirmed_at = timezone.now() - timedelta(hours=1)
    spare.save()
    show(
        cable_plan=reverse("planned_cables"),
        differing_cables=reverse("planned_cables", query={"status": "differs"}),
        cable_plan_api="/api/v1/planned-cables/",
        add_a_cable=reverse("link_add", query={"fabric": fabric.pk}),
        network=network.get_absolute_url(),
        port_picker=reverse("network_edit", args=[network.pk]),
        choose_a_device=reverse("replace", args=[fabric.pk]),
        replacement=spare.get_absolute_url(),
    )


def main() -> None:
    for size in SIZES:
        with transaction.atomic():
            measure(size)
            transaction.set_rollback(True)
