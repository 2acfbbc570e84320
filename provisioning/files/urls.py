from django.urls import path

from provisioning.files import views

urlpatterns = [
    path("fabrics/<int:pk>/file/", views.Download.as_view(), name="fabric_file"),
    path("fabrics/from-file/", views.Upload.as_view(), name="fabric_from_file"),
]
