from django.contrib.auth.views import LoginView

from core import accounts


class SignIn(LoginView):
    template_name = "core/sign_in.html"

    def has_admin(self) -> bool:
        return accounts.has_admin()
