from django.core.validators import MinValueValidator
from django.db import models
from django.db.models.functions import Lower

from assistant.models.conversations import Conversation


class Spend(models.Model):
    """What one task or chat used on one day of its zone. It outlives the runs that it adds up."""

    conversation = models.ForeignKey(Conversation, models.SET_NULL, null=True, related_name="spends")
    day = models.DateField(db_index=True)
    input_tokens = models.PositiveBigIntegerField(default=0)
    output_tokens = models.PositiveBigIntegerField(default=0)
    cost = models.DecimalField(max_digits=15, decimal_places=8, default=0)  # US dollars
    unpriced_model = models.CharField(max_length=200, blank=True)  # whose replies `cost` leaves out
    announced = models.BooleanField(default=False)  # that the day's cap is reached

    class Meta:
        constraints = [models.UniqueConstraint(fields=["conversation", "day"], name="one_spend_a_day")]

    def __str__(self) -> str:
        return f"{self.conversation} on {self.day}"


class Price(models.Model):
    """A price that the user typed in, in US dollars for a million tokens."""

    model = models.CharField(max_length=200)
    input = models.DecimalField(max_digits=12, decimal_places=6, validators=[MinValueValidator(0)])
    output = models.DecimalField(max_digits=12, decimal_places=6, validators=[MinValueValidator(0)])

    class Meta:
        constraints = [models.UniqueConstraint(Lower("model"), name="one_price_per_model")]
        ordering = ["model"]

    def __str__(self) -> str:
        return self.model
