from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.views.decorators.http import require_POST

from assistant.models import Profile
from assistant.web import browser
from assistant.web.filters import LONGEST_ID
from processes import sandbox
from scheduler import summary
from scheduler.models import Task
from scheduler.rules import aliases
from scheduler.web.starters import STARTERS
from scheduler.web.task_form import TaskForm
from scheduler.web.when import Preview, When


def browser_zone(request: HttpRequest) -> str:
    return aliases.usual_key(browser.zone(request.COOKIES))


def edit(request: HttpRequest, pk: int | None = None) -> HttpResponse:
    if pk is None:
        action = Task.Action.ASSISTANT if Profile.objects.exists() else Task.Action.REMIND
        task = Task(action=action, origin="Made in the browser")
    else:
        task = get_object_or_404(Task, pk=pk)
    copied = request.GET.get("like", "") if pk is None else ""
    like = get_object_or_404(Task, pk=copied) if copied.isdecimal() and len(copied) <= LONGEST_ID else None
    form = TaskForm(request.POST or None, task, browser_zone(request), like)
    starter = STARTERS.get(request.GET.get("starter", ""))
    if starter and pk is None and not form.is_bound:
        form.start_from(starter)
    # Without scripts, previewing and choosing a reading also submit the form.
    saving = form.is_bound and not request.POST.keys() & {"preview", "reading"}
    if saving and form.save():
        messages.success(request, f"Saved. {summary.upcoming(task)}")
        return redirect(task)
    if not saving:
        form.errors.clear()
    context = {"form": form, "schedule": form.when, "pk": pk, "refused": saving, "zones": aliases.places()}
    context |= {
        "starters": {} if pk or like else STARTERS,
        "starter": starter,
        "no_sandbox": sandbox.problem(),
    }
    return render(request, "scheduler/form.html", context)


@require_POST
def preview(request: HttpRequest) -> HttpResponse:
    when = When(request.POST, Preview(browser_zone(request)), timezone.now())
    return render(request, "scheduler/when_update.html", {"schedule": when})
