from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from assistant.chat import notices
from assistant.chat.delivery import destinations, monitor
from assistant.models import Bot, Delivery, Monitor, QuietHours
from scheduler.models import Task
from tests.support.bot_server import TOKEN
from tests.support.pages import fields_of, words


def post(owner, name, /, *args, **data):
    return owner.post(reverse(name, args=args), data, headers={"HX-Request": "true"})


def test_a_lasting_failure_shows_on_the_overview_and_apart_from_its_run(desk, owner, hook):
    destination = destinations.store("hook", "JSON", hook.url())
    run = desk.run()
    notices.post(run.conversation, "Finished", "", run=run)
    Delivery.objects.update(attempts=2, error="<b>Bad gateway</b>")
    assert "undelivered" not in words(owner.get("/"))
    Delivery.objects.update(attempts=3, status="failed")
    assert "hook has 1 message undelivered Retry now Give up <b>Bad gateway</b>" in words(owner.get("/"))
    record = words(owner.get(run.get_absolute_url()))
    assert ("Succeeded" in record, "To hook · <b>Bad gateway</b> Failed" in record) == (True, True)
    post(owner, "destination-dismiss", destination.pk)
    assert "undelivered" not in words(owner.get("/"))


def test_pages_make_as_many_queries_for_many_destinations_as_for_one(bare_desk, owner, hook):
    counts = []
    for names in ("a", "bcde"):
        for name in names:
            destinations.store(name, "JSON", hook.url(name)).deliveries.create(attempts=3, error="No.")
        owner.get("/")
        with CaptureQueriesContext(connection) as queries:
            owner.get("/")
            owner.get(reverse("delivery"))
        counts.append(len(queries))
    assert counts[0] == counts[1]


def test_no_page_shows_a_url_or_token(bare_desk, owner, hook, bot_api):
    destination = destinations.store("hook", "JSON", hook.url())
    monitor.save(hook.url("s3cr3t-ping", "http"))
    post(owner, "telegram-connect", token=TOKEN, api_url=bot_api.url)
    Monitor.objects.update(error="It is down.")
    Bot.objects.update(problem="Revoked.")
    notices.post(bare_desk.main, "News", "")
    rows = {"destination": destination, "delivery": Delivery.objects.get(), "bot": Bot.objects.get()}
    paths = ["/", reverse("settings"), reverse("delivery")]
    paths += [reverse(f"admin:assistant_{name}_change", args=[row.pk]) for name, row in rows.items()]
    shown = [words(owner.get(path)) + owner.get(path).text for path in paths]
    assert ("It is down." in shown[0], "Revoked." in shown[0]) == (True, True)
    assert not [text for text in shown if "s3cr3t" in text or TOKEN in text]


def test_bad_quiet_hours_keep_the_old_ones_and_empty_ones_end_them(owner):
    post(owner, "quiet-save", hours="22-7", zone="UTC")
    assert post(owner, "quiet-save", hours="23-8", zone="Mars").status_code == 422
    assert 'value="22:00 to 07:00"' in owner.get(reverse("delivery")).text
    post(owner, "quiet-save", hours=" ", zone="")
    assert not QuietHours.objects.exists()


def test_the_task_form_keeps_and_changes_its_destinations(bare_desk, owner, hook):
    _, mail = (destinations.store(name, "JSON", hook.url(name)) for name in ("phone", "mail"))
    bare_desk.cli("task", "add", "Tea", "--when", "every day at 9:00", "--remind", "x", "--deliver", "phone")
    task = Task.objects.get()
    path = reverse("task-edit", args=[task.pk])
    fields = fields_of(owner.get(path).text, "task-form")
    assert "Delivered to phone" in words(owner.post(path, fields, follow=True))
    assert "Delivered to mail" in words(owner.post(path, fields | {"deliver": mail.pk}, follow=True))
