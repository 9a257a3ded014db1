"""Times each page of a real `serve` with 10,000 tasks, 1,000,000 runs and 10,000 messages in one chat."""

import json

from tests.benchmarks.features import signed_in
from tests.benchmarks.figures import new_site, percentile, report, timed

TRIES = 20


def fill():
    """Runs in the site, and prints the paths to time."""
    from django.contrib import admin
    from django.urls import reverse

    from assistant.models import Conversation, Message, Run
    from scheduler.models import Task
    from tests.support import month

    month.fill()
    month.grow(10_000, 1_000_000)
    chat = Conversation.objects.main()
    kinds = [Message.Kind.USER, Message.Kind.ASSISTANT] * 5_000
    Message.objects.bulk_create(Message(conversation=chat, kind=kind, text=month.SUMMARY) for kind in kinds)
    others = (
        "task-new",
        "settings",
        "costs",
        "commands",
        "ports",
        "downloads",
        "environments",
        "admin:index",
    )
    paths = [*month.paths(), chat.get_absolute_url(), Run.objects.earliest("pk").get_absolute_url()]
    paths += map(reverse, others)
    paths += [
        reverse(f"admin:{each._meta.app_label}_{each._meta.model_name}_changelist")
        for each in admin.site._registry
    ]
    paths.append(reverse("task-edit", args=[Task.objects.earliest("pk").pk]))
    print(json.dumps(paths))


def main():
    print(__doc__)
    with new_site() as (site, _):
        paths = json.loads(site.python("from tests.benchmarks.pages import fill; fill()"))
        # With no clock, or the 10,000 tasks would fire meanwhile.
        get = signed_in(site.start("--role", "web"))
        for path in paths:
            get(path)
            seconds = [timed(get, path) for _ in range(TRIES)]
            middle, slow = (percentile(seconds, share) * 1000 for share in (0.5, 0.95))
            report(path, f"p50 {middle:.0f} ms, p95 {slow:.0f} ms")
