from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone

from assistant import costs
from assistant.models import Price
from assistant.web.actions import action

MOST_TASKS = 50


def summary(request: HttpRequest) -> HttpResponse:
    since = timezone.localdate() - costs.USUAL_PERIOD
    days, prices = list(costs.by_day(since)), list(Price.objects.all())
    priced = {price.model.lower() for price in prices}
    unpriced = [row["unpriced"] for row in days if row["unpriced"] and row["unpriced"].lower() not in priced]
    context = {
        "days": days,
        "tasks": costs.by_task(since)[:MOST_TASKS],
        "prices": prices,
        "unpriced": unpriced,
    }
    return render(request, "assistant/costs.html", context)


@action
def save_price(request: HttpRequest) -> HttpResponse:
    price = costs.set_price(*(request.POST.get(name, "") for name in ("model", "input", "output")))
    messages.success(request, f"The price of {price} counts from its next reply on.")
    return redirect("costs")


@action
def remove_price(request: HttpRequest, pk: int) -> str:
    Price.objects.filter(pk=pk).delete()
    return "The price is removed."
