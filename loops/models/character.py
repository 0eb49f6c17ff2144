from django.db import models
from django.utils.translation import gettext_lazy as _

from loops.models.team import TeamOwned


class Character(TeamOwned):
    name = models.CharField(max_length=200)
    card = models.JSONField(default=dict)  # every field of the card but its book and an override that is on
    book = models.ForeignKey("Lorebook", models.SET_NULL, null=True, related_name="+")  # the embedded one
    lorebooks = models.ManyToManyField("Lorebook", related_name="characters")
    override = models.OneToOneField("Profile", models.SET_NULL, null=True, related_name="character")

    class Meta:
        verbose_name = _("character")

    def __str__(self) -> str:
        return self.name

    @property
    def blurb(self) -> str:
        text = self.card.get("creator_notes") or self.card.get("description", "")
        return text[:200].replace("{{char}}", self.name).replace("{{user}}", str(_("User")))


class Avatar(models.Model):
    """Apart from its character, so that a run never loads it."""

    character = models.OneToOneField(Character, models.CASCADE, primary_key=True, related_name="avatar")
    thumbnail = models.BinaryField()  # a WebP made from the picture's pixels alone, for pages
    picture = models.BinaryField()  # a PNG, for export
