from django.urls import path

from portal.probes import views

urlpatterns = [path("workers/", views.Workers.as_view(), name="workers")]
