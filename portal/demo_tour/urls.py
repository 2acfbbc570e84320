from django.urls import include, path

from portal import urls
from portal.demo_tour import views

urlpatterns = [
    path("demo/", views.Tour.as_view(), name="demo_tour"),
    path("demo/faults/<slug:name>/inject/", views.SetFault.as_view(present=True), name="demo_inject"),
    path("demo/faults/<slug:name>/mend/", views.SetFault.as_view(present=False), name="demo_mend"),
    path("", include(urls)),
]
handler500 = urls.handler500
