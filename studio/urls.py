from django.urls import path

from studio.web import cases, drafts, proofs
from studio.web.socket import DraftSocket

urlpatterns = [
    path("studio", drafts.index),
    path("studio/new", drafts.new),
    path("studio/<int:draft_id>", drafts.show, {"tab": "edit"}),
    path("studio/<int:draft_id>/try", drafts.show, {"tab": "try"}),
    path("studio/<int:draft_id>/replay", drafts.show, {"tab": "replay"}),
    path("studio/<int:draft_id>/messages", drafts.ask),
    path("studio/<int:draft_id>/drop", drafts.choose, {"keep": False}),
    path("studio/<int:draft_id>/keep", drafts.choose, {"keep": True}),
    path("studio/<int:draft_id>/undo", drafts.undo),
    path("studio/<int:draft_id>/merge", drafts.merge),
    path("studio/<int:draft_id>/apply", drafts.apply),
    path("studio/<int:draft_id>/stop", drafts.stop),
    path("studio/<int:draft_id>/discard", drafts.discard),
    path("studio/<int:draft_id>/trials", proofs.start_trial),
    path("studio/<int:draft_id>/replays", proofs.start_replay),
    path("studio/<int:draft_id>/improve", proofs.improve),
    path("studio/pin", cases.pin),
    path("studio/profiles/<int:profile_id>/cases", cases.index),
    path("studio/cases/<int:case_id>", cases.edit),
    path("studio/cases/<int:case_id>/unpin", cases.unpin),
]
sockets = [path("ws/studio/<int:draft_id>/<slug:tab>", DraftSocket.as_asgi())]
