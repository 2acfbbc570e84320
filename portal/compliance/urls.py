from django.urls import path

from portal.compliance import views

urlpatterns = [path("fabrics/<int:pk>/compliance/", views.ReportPage.as_view(), name="compliance")]
