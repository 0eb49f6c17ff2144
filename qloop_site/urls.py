from django.urls import include, path

from loops.api import chats, export, library, memory, profiles, reach, runs, tasks, team, usage
from loops.api.base import api
from qloop_site.health import healthz
from qloop_site.metrics import metrics
from studio import api as studio

for module in (team, export, profiles, chats, memory, runs, tasks, usage, library, reach, studio):
    api.add_router("", module.router)

urlpatterns = [
    path("healthz", healthz),
    path("metrics", metrics),
    path("api/v1/", api.urls),
    path("v1/", include("loops.api.openai")),
    path("", include("loops.web.urls")),
    path("", include("loops.web.export.urls")),
    path("", include("studio.urls")),
]
handler400 = "loops.web.pages.bad_request"
handler404 = "loops.web.pages.not_found"
