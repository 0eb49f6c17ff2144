from django.urls import path

from loops.web.accounts import account, joining, signing

urlpatterns = [
    path("", signing.home),
    path("login", signing.login, name="login"),
    path("logout", signing.logout),
    path("setup/<str:secret>", joining.setup),
    path("join/<str:secret>", joining.join),
    path("teams", joining.teams),
    path("teams/switch", joining.switch),
    path("account", account.account),
    path("account/password", account.password),
    path("account/tokens", account.new_token),
    path("account/tokens/<int:token_id>/revoke", account.revoke_token),
]
