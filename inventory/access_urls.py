from django.urls import path

from inventory.views import tokens

urlpatterns = [
    path("tokens/", tokens.TokenList.as_view(), name="tokens"),
    path("tokens/add/", tokens.TokenAdd.as_view(), name="token_add"),
    path("tokens/<int:pk>/revoke/", tokens.TokenRevoke.as_view(), name="token_revoke"),
]
