"""The overrides that make Network ATC give a host its wanted settings."""

from collections.abc import Collection, Mapping

from drivers.platforms.windows.cmdlets import edit, listed, literal
from drivers.platforms.windows.host import JUMBO, PAUSE, TECHNOLOGY, AtcIntent, Host, Nic, Traffic, foremost
from drivers.platforms.windows.needs import agreed, shares
from drivers.platforms.windows.plan_adapter import AdapterEdits
from drivers.platforms.windows.settings import configured
from lossless.steps import Edit
from lossless.values import known
from lossless.wanted import Wanted

_PROPERTIES = {JUMBO: "JumboPacket", PAUSE: "FlowControl", TECHNOLOGY: "NetworkDirectTechnology"}
_TRAFFIC: dict[Traffic, tuple[str, str]] = {
    "smb_direct": ("SMB", "rdma_priority"),
    "cluster": ("Cluster", "cluster_priority"),
}


class Overrides:
    """Collects one intent's overrides, keeping `host` as Network ATC would leave it."""

    def __init__(self, host: Host, intent: AtcIntent) -> None:
        self.host = host
        self._before = self.intent = intent
        self._adapters = [name for name in intent.adapters if name in host.nics]
        self.restarts = False

    def reach(
        self, wanted: Mapping[str, Wanted], needs: Mapping[str, Wanted], managing: Collection[str]
    ) -> None:
        own = {
            name: each
            for name, each in {**needs, **{n: w for n, w in wanted.items() if n not in needs}}.items()
            if not set(self.host.beneath(name)).isdisjoint(self._adapters)
        }
        self._set_properties(own)
        if self.intent.storage:
            self._set_vlans({name: each for name, each in own.items() if name not in managing})
            for traffic in _TRAFFIC:
                self._set_class(traffic, list(wanted.values()))

    def edits(self) -> tuple[Edit, ...]:
        """Empty if the intent has these overrides already. Each kind replaces all of its earlier values."""
        old, new = self._arguments(self._before), self._arguments(self.intent)
        changed = [index for index in range(len(new)) if old[index] != new[index]]
        call = f"Set-NetIntent -Name {literal(self.intent.name)}"
        if self.host.cluster:
            call += f" -ClusterName {literal(self.host.cluster)}"
        do, undo = (" ".join([call, *(each[index] for index in changed)]) for each in (new, old))
        return (edit(do, undo),) if changed else ()

    @staticmethod
    def _arguments(intent: AtcIntent) -> list[str]:
        def override(kind: str, values: Mapping[str, int]) -> str:
            fields = "".join(f" -{name} {value}" for name, value in sorted(values.items()))
            return f"-{kind}Overrides (New-NetIntent{kind}Overrides{fields})"

        return [
            override("QoSPolicy", intent.qos),
            override("AdapterProperty", intent.properties),
            f"-StorageVlans {listed(intent.vlans)}",
        ]

    def _set_properties(self, own: Mapping[str, Wanted]) -> None:
        values: dict[str, int] = {}
        for name, wanted in own.items():
            old = self.host.nics[name]
            new = _after(old, wanted.replace(tagged_vlans=None))
            for keyword, override in _PROPERTIES.items():
                if (value := new.keyword(keyword)) and value != old.keyword(keyword):
                    values[override] = int(value.value)
            values |= {"NetworkDirect": 1} if new.rdma != old.rdma else {}
            values |= {"QOS": 1} if new.qos != old.qos else {}
        for name in dict.fromkeys((*self._adapters, *own)):
            nic = self.host.nics[name]
            for keyword, override in _PROPERTIES.items():
                if override in values and nic.keyword(keyword):
                    nic = nic.with_keyword(keyword, str(values[override]))
            self.host = self.host.with_nic(
                nic.replace(
                    rdma=True if "NetworkDirect" in values and nic.rdma is False else nic.rdma,
                    qos=True if "QOS" in values and nic.qos is False else nic.qos,
                )
            )
        self.intent = self.intent.replace(properties=self.intent.properties | values)
        self.restarts |= bool(values)

    def _set_vlans(self, own: Mapping[str, Wanted]) -> None:
        """The list follows the order of the intent's adapters. Without the old one there is no undo."""
        vlans = list(self.intent.vlans)
        for name, wanted in own.items():
            beneath = self.host.beneath(name)
            if len(beneath) > 1 or (place := self.intent.adapters.index(beneath[0])) >= len(vlans):
                continue
            nic = _after(self.host.nics[name], Wanted(tagged_vlans=wanted.tagged_vlans))
            if nic != self.host.nics[name]:
                self.host, self.restarts = self.host.with_nic(nic), True
                (vlans[place],) = known(configured(self.host)[name].tagged_vlans) or ()
        self.intent = self.intent.replace(vlans=tuple(vlans))

    def _set_class(self, traffic: Traffic, wishes: list[Wanted]) -> None:
        """The traffic's policy and class move together, and so does PFC, which is for SMB alone."""
        suffix, setting = _TRAFFIC[traffic]
        priority = agreed((getattr(each, setting) for each in wishes), setting, "the host")
        policies = foremost(self.host.policies or (), traffic)
        if priority is None or not policies:
            return
        old, percent = policies[0].priority, shares(wishes, "the host").get(priority)
        values = {f"PriorityValue8021Action_{suffix}": priority} if priority != old else {}
        for adapter in (None, *self._adapters):
            if adapter and self.host.nics[adapter].store is None:
                continue
            store, classes = self.host.store_of(adapter), []
            for each in store.classes:
                if each.priorities == (old,):
                    if percent and percent != each.percent:
                        values[f"BandwidthPercentage_{suffix}"] = percent
                    each = each.replace(priorities=(priority,), percent=percent or each.percent)
                classes.append(each)
            moves = traffic == "smb_direct"
            pfc = tuple(sorted({priority if moves and each == old else each for each in store.pfc}))
            self.host = self.host.with_store(adapter, store.replace(classes=tuple(classes), pfc=pfc))
        marked = (
            each.replace(priority=priority) if each in policies else each for each in self.host.policies or ()
        )
        self.host = self.host.replace(policies=tuple(marked))
        self.intent = self.intent.replace(qos=self.intent.qos | values)


def _after(nic: Nic, wanted: Wanted) -> Nic:
    adapter = AdapterEdits(nic)
    adapter.reach(wanted, carries_management=False)
    return adapter.nic
