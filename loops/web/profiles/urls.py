from django.urls import path

from loops.web.profiles import editor, history, presets

urlpatterns = [
    path("profiles", editor.profiles),
    path("profiles/new", editor.new),
    path("profiles/preview", editor.preview),
    path("profiles/<int:profile_id>", editor.edit),
    path("profiles/<int:profile_id>/duplicate", editor.duplicate),
    path("profiles/<int:profile_id>/default", editor.make_default),
    path("profiles/<int:profile_id>/delete", editor.delete),
    path("profiles/<int:profile_id>/export", editor.export),
    path("profiles/<int:profile_id>/versions", history.versions),
    path("profiles/<int:profile_id>/versions/<int:number>", history.versions),
    path("profiles/<int:profile_id>/versions/<int:number>/restore-over/<int:based_on>", history.restore),
    path("presets", presets.presets),
    path("presets/new", presets.edit),
    path("presets/<int:preset_id>", presets.edit),
    path("presets/<int:preset_id>/default", presets.toggle_default),
    path("presets/<int:preset_id>/delete", presets.delete),
]
