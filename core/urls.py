from django.contrib.auth.views import LogoutView
from django.urls import path

from core.views import account, sessions, users

urlpatterns = [
    path("sign-in/", sessions.SignIn.as_view(), name="login"),
    path("sign-out/", LogoutView.as_view(), name="logout"),
    path("account/", account.Account.as_view(), name="account"),
    path("account/password/", account.PasswordEdit.as_view(), name="password"),
    path("users/", users.UserList.as_view(), name="users"),
    path("users/add/", users.UserEdit.as_view(), name="user_add"),
    path("users/<int:pk>/edit/", users.UserEdit.as_view(), name="user_edit"),
    path("users/<int:pk>/delete/", users.UserDelete.as_view(), name="user_delete"),
]
