from django.contrib.auth.views import LogoutView
from django.urls import path, re_path

from core.views import account, sessions, single_sign_on, users

urlpatterns = [
    path("sign-in/", sessions.SignIn.as_view(), name="login"),
    path("sign-in/code/", sessions.SignInCode.as_view(), name="login_code"),
    path("sign-in/sso/", single_sign_on.Start.as_view(), name="login_provider"),
    # allauth looks this up by its name and argument.
    re_path(
        r"^sign-in/(?P<provider_id>sso)/callback/$",
        single_sign_on.Callback.as_view(),
        name="openid_connect_callback",
    ),
    path("sign-out/", LogoutView.as_view(), name="logout"),
    path("account/", account.Account.as_view(), name="account"),
    path("account/password/", account.PasswordEdit.as_view(), name="password"),
    path("account/second-factor/", account.SecondFactorAdd.as_view(), name="second_factor_add"),
    path("account/second-factor/remove/", account.SecondFactorRemove.as_view(), name="second_factor_remove"),
    path("account/recovery-codes/", account.RecoveryCodesRenew.as_view(), name="recovery_codes"),
    path(
        "users/<int:pk>/reset-second-factor/", users.SecondFactorReset.as_view(), name="second_factor_reset"
    ),
    path("users/", users.UserList.as_view(), name="users"),
    path("users/add/", users.UserEdit.as_view(), name="user_add"),
    path("users/<int:pk>/edit/", users.UserEdit.as_view(), name="user_edit"),
    path("users/<int:pk>/delete/", users.UserDelete.as_view(), name="user_delete"),
]
