from django.urls import path

from inventory.views import jump_hosts, tokens

urlpatterns = [
    path("credentials/jump-hosts/", jump_hosts.JumpHostList.as_view(), name="jump_hosts"),
    path("credentials/jump-hosts/add/", jump_hosts.JumpHostEdit.as_view(), name="jump_host_add"),
    path("credentials/jump-hosts/<int:pk>/edit/", jump_hosts.JumpHostEdit.as_view(), name="jump_host_edit"),
    path(
        "credentials/jump-hosts/<int:pk>/delete/",
        jump_hosts.JumpHostDelete.as_view(),
        name="jump_host_delete",
    ),
    path("tokens/", tokens.TokenList.as_view(), name="tokens"),
    path("tokens/add/", tokens.TokenAdd.as_view(), name="token_add"),
    path("tokens/<int:pk>/revoke/", tokens.TokenRevoke.as_view(), name="token_revoke"),
]
