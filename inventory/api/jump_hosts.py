from core.api.base import RowSerializer, WriteViewSet
from inventory import filters, jump_hosts
from inventory.models import JumpHost


class JumpHostSerializer(RowSerializer):
    class Meta:
        model = JumpHost
        fields = [
            "id",
            "fabric",
            "name",
            "address",
            "port",
            "credential",
            "pin",
            "presented",
            "login_rejected",
        ]


class JumpHostViewSet(WriteViewSet):
    """Testing a device behind one fills in `presented`. An admin confirms that by setting `pin` to it."""

    queryset = JumpHost.objects.all()
    serializer_class = JumpHostSerializer
    filterset_class = filters.NamedFilter
    save_action = jump_hosts.save
    delete_action = jump_hosts.delete
