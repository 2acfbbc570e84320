from django.urls import path

from telemetry import diagnostic_views, port_views, views

urlpatterns = [
    path("findings/", views.FindingList.as_view(), name="findings"),
    path("findings/<int:pk>/", views.FindingPage.as_view(), name="finding"),
    path("findings/<int:pk>/acknowledge/", views.Acknowledge.as_view(), name="finding_acknowledge"),
    path("findings/<int:pk>/accept/", views.Accept.as_view(), name="finding_accept"),
    path("findings/<int:pk>/reopen/", views.Reopen.as_view(), name="finding_reopen"),
    path("fabrics/<int:pk>/unchecked/", views.UncheckedPage.as_view(), name="unchecked"),
    path("devices/<int:pk>/maintenance/", views.StartMaintenance.as_view(), name="maintenance_start"),
    path("devices/<int:pk>/maintenance/end/", views.EndMaintenance.as_view(), name="maintenance_end"),
    path("networks/<int:pk>/path/", views.PathPage.as_view(), name="path"),
    path("top-ports/", port_views.TopPorts.as_view(), name="top_ports"),
    path("heat-map/", port_views.HeatMap.as_view(), name="heat_map"),
    path("diagnostics/", diagnostic_views.DiagnosticList.as_view(), name="diagnostics"),
    path("diagnostics/<int:pk>/", diagnostic_views.DiagnosticPage.as_view(), name="diagnostic"),
    path("diagnostics/<int:pk>/output/", diagnostic_views.Output.as_view(), name="diagnostic_output"),
    path(
        "diagnostics/<int:pk>/baseline/", diagnostic_views.MakeBaseline.as_view(), name="diagnostic_baseline"
    ),
    path("networks/<int:pk>/test/", diagnostic_views.StartPathTest.as_view(), name="path_test"),
    path("devices/<int:pk>/bundle/", diagnostic_views.CollectBundle.as_view(), name="device_bundle"),
]
