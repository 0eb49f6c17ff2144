from django.db import models
from django.utils.translation import gettext_lazy as _

from loops.models.team import TeamOwned
from loops.sealing import Sealed


class Connection(TeamOwned):
    name = models.CharField(max_length=100)
    base_url = models.TextField(blank=True)
    model = models.CharField(max_length=200)
    wire = models.CharField(max_length=10, default="chat")
    sealed_api_key = models.TextField(blank=True)
    api_key = Sealed(str)
    # US$ per million tokens
    input_price = models.DecimalField(max_digits=14, decimal_places=8, null=True)
    cached_input_price = models.DecimalField(max_digits=14, decimal_places=8, null=True)
    output_price = models.DecimalField(max_digits=14, decimal_places=8, null=True)
    context_window = models.PositiveIntegerField(null=True)
    concurrency = models.PositiveIntegerField(default=256)
    fallback = models.ForeignKey("self", models.SET_NULL, null=True, related_name="+")
    trusted = models.BooleanField(default=False)  # the operator set its URL, so it may be a private one
    learned = models.JSONField(default=dict)

    class Meta:
        verbose_name = _("connection")

    def __str__(self) -> str:
        return self.name
