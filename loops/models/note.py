from django.db import models
from django.utils import timezone

from loops.models.chat import Anchored


class Note(Anchored):
    text = models.TextField()
    written_at = models.DateTimeField(default=timezone.now)
