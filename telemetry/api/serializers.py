from datetime import timedelta
from typing import Any

from django.utils import timezone
from drf_spectacular.utils import extend_schema_field, extend_schema_serializer
from rest_framework import serializers

from core.api.base import RowSerializer, VisibleRelation, document_field
from inventory.models import Device
from lossless.counters import Counter
from lossless.findings import Outcome
from lossless.state import Settings
from telemetry import health, metrics, other_sides, rates, rollups, triage
from telemetry.models import DeviceResults, Finding, Maintenance, PortRates

_COUNTERS = {name for counter in Counter for name in (counter, *map(counter.on, range(8)))}
_NOTE = "Why some of the reading is a gap: baseline, missed, reboot, reset or impossible."


@extend_schema_serializer(component_name="FindingRow")
class FindingSerializer(RowSerializer):
    device_name = serializers.CharField(source="device.name", read_only=True)
    title = serializers.CharField(source="definition.title", read_only=True)
    affected = serializers.ListField(child=serializers.CharField(), read_only=True)
    fix_ports = serializers.ListField(
        child=serializers.ListField(child=serializers.CharField()), read_only=True
    )

    class Meta:
        model = Finding
        fields = "__all__"


class OtherSideSerializer(serializers.Serializer[Any]):
    side = serializers.CharField()
    verdict = serializers.ChoiceField(other_sides.VERDICTS)
    doubt = serializers.CharField(source="health.doubt", help_text="Why a fault could have been missed.")
    network = serializers.IntegerField(source="network.pk")
    lacking = serializers.ListField(
        child=serializers.CharField(), help_text="Names of affected hosts that have no port on this side."
    )
    faults = FindingSerializer(many=True, help_text="Its three worst.")


class NoteSerializer(serializers.Serializer[Any]):
    note = serializers.CharField(max_length=triage.LONGEST_REASON, required=False, allow_blank=True)


class UntilSerializer(serializers.Serializer[Any]):
    reason = serializers.CharField(max_length=triage.LONGEST_REASON)
    until = serializers.DateTimeField()


class MaintenanceSerializer(UntilSerializer, serializers.ModelSerializer[Maintenance]):
    device = VisibleRelation(queryset=Device.objects.all())

    class Meta:
        model = Maintenance
        fields = ["id", "device", "reason", "until", "started_by"]
        read_only_fields = ["started_by"]


class EventSerializer(serializers.Serializer[Any]):
    at = serializers.DateTimeField()
    kind = serializers.ChoiceField(["change", "outside_change", "reboot"])
    device = serializers.IntegerField()
    summary = serializers.CharField()
    url = serializers.CharField(help_text="The page that tells more.")


class HealthSerializer(serializers.Serializer[Any]):
    status = serializers.ChoiceField(["critical", "warning", "unknown", "healthy"])
    doubt = serializers.CharField(help_text="Why the absence of findings would not prove health.")
    critical = serializers.IntegerField()
    warning = serializers.IntegerField()
    info = serializers.IntegerField()
    set_aside = serializers.IntegerField(help_text="Accepted, or on a device in maintenance.")
    passed = serializers.IntegerField()
    not_checked = serializers.IntegerField()
    evaluated_at = serializers.DateTimeField(allow_null=True)


class CheckResultSerializer(serializers.Serializer[Any]):
    code = serializers.CharField()
    outcome = serializers.ChoiceField([each.value for each in Outcome])
    reason = serializers.CharField()


class DeviceResultsSerializer(RowSerializer):
    device_name = serializers.CharField(source="device.name")
    evaluated_at = serializers.DateTimeField(source="device.fabric.evaluation.at")
    results = serializers.SerializerMethodField()

    class Meta:
        model = DeviceResults
        fields = ["device", "device_name", "evaluated_at", "results"]

    @extend_schema_field(CheckResultSerializer(many=True))
    def get_results(self, row: DeviceResults) -> Any:
        return CheckResultSerializer(health.results_of(row), many=True).data


class PortRatesSerializer(RowSerializer):
    port_name = serializers.CharField(source="port.name")
    device = serializers.IntegerField(source="port.device_id")
    device_name = serializers.CharField(source="port.device.name")
    at = serializers.DateTimeField(allow_null=True)
    stale = serializers.SerializerMethodField()

    class Meta:
        model = PortRates
        fields = ["port", "port_name", "device", "device_name", "at", "stale", "load", *metrics.FIGURES]

    def get_stale(self, row: Any) -> bool:
        return rates.is_stale(row.ages_from, row.port.device.fabric)


class LatestSerializer(serializers.Serializer[Any]):
    at = serializers.DateTimeField(allow_null=True)
    stale = serializers.BooleanField()
    note = serializers.CharField(help_text=_NOTE)
    error = serializers.CharField(help_text="Why the latest poll failed, if it did.")
    rates = serializers.DictField(
        child=serializers.FloatField(allow_null=True),
        help_text="Per second. Null is a gap. A counter that the platform does not report is absent.",
    )


class SeriesQuerySerializer(serializers.Serializer[Any]):
    since = serializers.DateTimeField(required=False, help_text="By default, an hour before `until`.")
    until = serializers.DateTimeField(required=False, help_text="By default, now.")
    period = serializers.ChoiceField(
        rollups.PERIODS,
        default=None,
        help_text="Seconds for each point, or 0 for every poll. Chosen if left out.",
    )
    counters = serializers.CharField(
        default="", help_text="Names between commas, such as rx_bytes,tx_pause.3."
    )
    type = serializers.ChoiceField(["json", "csv"], default="json")

    def validate_counters(self, text: str) -> list[str]:
        names = list(dict.fromkeys(name.strip() for name in text.split(","))) if text else []
        if unknown := [name for name in names if name not in _COUNTERS]:
            raise serializers.ValidationError(f"There is no counter named {unknown[0]!r}.")
        return names

    def validate(self, values: dict[str, Any]) -> dict[str, Any]:
        for name in ("since", "until"):
            if name in values and not 1970 <= values[name].year < 3000:
                raise serializers.ValidationError({str(name): "Choose a year from 1970 to 2999."})
        until = values.setdefault("until", timezone.now())
        if values.setdefault("since", until - timedelta(hours=1)) >= until:
            raise serializers.ValidationError({"since": "This must be before `until`."})
        return values | {"period": None if values["period"] == "" else values["period"]}


class _Numbers(serializers.ListField):
    """Passed on as they are: a chart has tens of thousands."""

    child = serializers.FloatField(allow_null=True)

    def to_representation(self, data: Any) -> Any:
        return data


class LineSerializer(serializers.Serializer[Any]):
    rates = _Numbers(help_text="The mean per second, or a gauge's mean level. Null is a gap.")
    peaks = _Numbers(help_text="The highest rate or level of any one poll.")
    totals = _Numbers(
        child=serializers.IntegerField(allow_null=True), help_text="The rise. Null for a gauge."
    )


class SeriesSerializer(serializers.Serializer[Any]):
    port = serializers.IntegerField(source="port.pk")
    port_name = serializers.CharField(source="port.name")
    device_name = serializers.CharField(source="port.device.name")
    since = serializers.DateTimeField()
    until = serializers.DateTimeField()
    period = serializers.IntegerField()
    times = serializers.ListField(child=serializers.DateTimeField(), help_text="When each point ends.")
    seconds = serializers.ListField(child=serializers.FloatField(), help_text="How long each point covers.")
    notes = serializers.ListField(child=serializers.CharField(), help_text=_NOTE)
    counters = serializers.DictField(child=LineSerializer(), help_text="Only those that are reported.")
    events = EventSerializer(many=True)
    latest = LatestSerializer()


class PathQuerySerializer(serializers.Serializer[Any]):
    source = VisibleRelation(queryset=Device.objects.all())  # type: ignore[assignment]
    destination = VisibleRelation(queryset=Device.objects.all())


class PathSeriesQuerySerializer(PathQuerySerializer, SeriesQuerySerializer):
    pass


class TallySerializer(serializers.Serializer[Any]):
    reporting = serializers.IntegerField(help_text="Ports that report it.")
    showing = serializers.IntegerField(help_text="Those on which it is above 0.")


class ActivitySerializer(serializers.Serializer[Any]):
    devices = serializers.IntegerField(help_text="Those that can be polled.")
    devices_current = serializers.IntegerField(help_text="Those with a recent poll. Only they count below.")
    oldest_at = serializers.DateTimeField(allow_null=True, help_text="The oldest reading that counts.")
    latest_at = serializers.DateTimeField(allow_null=True)
    tx_bytes = serializers.FloatField(allow_null=True, help_text="What all ports send, per second.")
    ports = serializers.DictField(child=TallySerializer(), help_text=f"By {', '.join(rates.MEASURES)}.")


class MarkingSerializer(serializers.Serializer[Any]):
    tagged = serializers.BooleanField()
    pcp = serializers.IntegerField(allow_null=True)
    dscp = serializers.IntegerField(allow_null=True)


class HopSerializer(serializers.Serializer[Any]):
    device_name = serializers.CharField(source="ref.device")
    port_name = serializers.CharField(source="ref.port")
    through = serializers.CharField(help_text="The LAG or vNIC in use on this port, if any.")
    arriving = serializers.BooleanField()
    member = serializers.BooleanField()
    carried = serializers.BooleanField(help_text="Whether the network's frames cross this port's cable.")
    marking = MarkingSerializer()
    priority = serializers.IntegerField(allow_null=True)
    queue = serializers.IntegerField(allow_null=True)
    lossless = serializers.BooleanField()
    differences = serializers.ListField(
        child=serializers.CharField(), help_text="Settings unlike the profile."
    )
    settings = document_field(Settings, source="settings.model_dump")
