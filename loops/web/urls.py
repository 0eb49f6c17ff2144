from django.urls import include, path

AREAS = ("accounts", "settings", "chat", "trace", "board", "profiles", "library", "story", "reach")
urlpatterns = [path("", include(f"loops.web.{area}.urls")) for area in AREAS]
