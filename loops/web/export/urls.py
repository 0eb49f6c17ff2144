from django.urls import path

from loops.web.export import views

urlpatterns = [path("settings/export", views.export)]
