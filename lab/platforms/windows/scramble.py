"""Random but valid settings, among them objects with awkward names that belong to someone else."""

import random

from lab.platforms.windows.machine import DcbStore, Machine, Policy, TrafficClass

_NAMES = ("SMB", "Cluster", "Backup [old]", "Bob's *", "Sauvegarde d\u2019\u00e9t\u00e9", "$tenant `1")


def scramble(machine: Machine, chance: random.Random) -> None:
    machine.dcb = _store(chance)
    kinds = [
        Policy(0, net_direct_port=445),
        Policy(0, "Cluster"),
        Policy(0, "SMB"),
        Policy(0, net_direct_port=5445),
    ]
    machine.policies = {}
    for name, policy in zip(chance.sample(_NAMES, len(kinds)), kinds, strict=True):
        policy.priority = chance.randrange(8)
        if chance.random() < 0.6:
            machine.policies[name] = policy
    for nic in machine.nics.values():
        if nic.default_route:
            continue
        for name, keyword in nic.card.keywords.items():
            free = ["0", "20", "711"] if name == "VlanID" else ["1514", "4088", "9014"]
            nic.stored[name] = chance.choice(list(keyword.choices) or free)
        if nic.virtual:
            nic.virtual.vlan = chance.choice([0, 20, 711])
            nic.virtual.keeps_priority_tag = chance.random() < 0.5
        elif nic.switch and "VlanID" in nic.stored:
            nic.stored["VlanID"] = "0"
        if "*QOS" in nic.stored:
            nic.dcb = _store(chance) if chance.random() < 0.25 else DcbStore(willing=chance.random() < 0.5)
    machine.boot()


def _store(chance: random.Random) -> DcbStore:
    store = DcbStore(willing=chance.random() < 0.5, pfc=set(chance.sample(range(8), chance.randrange(3))))
    priorities, left = chance.sample(range(8), 8), 99
    for name in chance.sample(_NAMES, chance.randrange(4)):
        held = frozenset(priorities.pop() for _ in range(chance.choice([1, 1, 2])))
        percent = chance.randint(1, left) if left and chance.random() < 0.8 else 0
        store.classes[name] = TrafficClass(held, percent, "ETS" if percent else "Strict")
        left -= percent
    return store
