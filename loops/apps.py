from django.apps import AppConfig
from django.utils.translation import gettext

from loops.i18n import translate_with


class LoopsConfig(AppConfig):
    name = "loops"

    def ready(self) -> None:
        translate_with(gettext)
