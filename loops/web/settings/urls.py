from django.urls import path

from loops.web.settings import connections, general, members

urlpatterns = [
    path("welcome", connections.welcome),
    path("welcome/demo", connections.demo),
    path("settings", general.general),
    path("settings/audit", general.audit),
    path("settings/connections", connections.connections),
    path("settings/connections/new", connections.new),
    path("settings/connections/<int:connection_id>", connections.edit),
    path("settings/connections/<int:connection_id>/default", connections.make_default),
    path("settings/connections/<int:connection_id>/delete", connections.delete),
    path("settings/members", members.members),
    path("settings/members/<int:member_id>/role", members.set_role),
    path("settings/members/<int:member_id>/remove", members.remove),
    path("settings/invitations/<int:invitation_id>/revoke", members.revoke),
]
