from django.urls import path

from loops.web.accounts import signing

urlpatterns = [
    path("", signing.home),
    path("login", signing.login, name="login"),
    path("logout", signing.logout),
]
