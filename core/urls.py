from django.contrib.auth.views import LogoutView
from django.urls import path

from core.views import sessions

urlpatterns = [
    path("sign-in/", sessions.SignIn.as_view(), name="login"),
    path("sign-out/", LogoutView.as_view(), name="logout"),
]
