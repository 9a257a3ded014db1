"""A task's form and page, through Django's test client."""

import json
import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from assistant import vault
from assistant.agent import grants
from assistant.chat import conversations
from assistant.models import McpServer, Run
from scheduler import entries, tasks, travel
from scheduler.models import SeenZone, Task
from scheduler.web.starters import STARTERS
from tests.support.pages import fields_of, words

NEW = "/tasks/new/"


def submit(owner, path=NEW, /, **typed):
    """Open the form, change these fields, and save it as a browser would."""
    return owner.post(path, fields_of(owner.get(path).text, "task-form") | typed)


def preview(owner, phrase):
    return owner.post("/tasks/preview/", {"when": phrase, "zone": "Europe/Paris"}).text


def test_a_reminder_needs_only_words_and_a_time_and_keeps_the_browsers_zone(wall, owner):
    owner.cookies["nightdesk_zone"] = "Pacific%2FAuckland"
    response = submit(owner, text=" Water the plants\r\nand the lawn ", when="Every day at 13:00")
    task = Task.objects.get()
    assert (task.title, task.action, task.zone) == ("Water the plants", "remind", "Pacific/Auckland")
    assert "Every day at 13:00 (Pacific/Auckland)" in words(owner.get(response.url))


def test_the_preview_fills_the_fields_and_shows_five_times_and_what_it_assumed(wall, owner):
    html = preview(owner, "every monday morning")
    assert "Morning means 08:00" in html
    assert len(re.findall(r"<li><span>Mon \d+ \w+ 2027, 08:00", html)) == 5
    assert 'name="times" value="08:00"' in html


def test_a_phrase_with_two_readings_offers_both_and_stores_nothing(wall, owner):
    html = submit(owner, text="Stretch", when="every day at 3").text
    assert html.count('name="reading"') == 2
    assert not Task.objects.exists()


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ({"when": "whenever"}, "whenever"),
        ({"when": "2020-01-01T09:00"}, "past"),
        ({"when": ""}, "Say when it should run"),
        ({"max_time": "soon"}, "soon"),
        ({"workdir": "/no/such/folder"}, "is not a folder"),
        ({"sites": "a/b c!d"}, "is not one host"),
    ],
)
def test_a_refused_form_names_the_cause_in_sight_and_keeps_what_was_typed(wall, owner, typed, cause):
    typed = {"action": "assistant", "text": "Look <b>around</b>", "when": "tomorrow at 9"} | typed
    html = submit(owner, **typed).text
    assert cause in re.sub(r'(?s)<details class="fold" >.*?</details>|<input[^>]*>', "", html)
    assert {name: fields_of(html, "task-form")[name][0].strip() for name in typed} == typed
    assert not Task.objects.exists()


def test_saving_an_untouched_form_changes_nothing(wall, owner, add):
    task = add("every 90 minutes", allow=["write", "web:nas.local"], shared_context=True, max_time="90 s")
    before, due = entries.of(task, defaults=True), task.next_run_at
    wall.set("08:20")
    assert submit(owner, f"/tasks/{task.pk}/edit/").status_code == 302
    task = Task.objects.get()
    assert (entries.of(task, defaults=True), task.next_run_at) == (before, due)


def test_a_duplicate_has_the_same_schedule_settings_grants_and_audience(wall, owner, add):
    chat = conversations.create("Ops")
    task = add("every friday at 17:00", allow=["write", "web:nas.local"], conversation=[chat.title])
    submit(owner, f"{NEW}?like={task.pk}")
    copy = Task.objects.exclude(pk=task.pk).get()
    assert entries.of(copy) == entries.of(task) | {"title": "Job (copy)"}
    assert copy.scope_id != task.scope_id


def test_a_duplicate_of_a_command_keeps_its_variables_gate_and_checks(wall, owner):
    entry = {"command": "make\nmake test", "env": ["A=b c"], "gate": "true", "check": "ls", "timeout": "2h"}
    entries.save(task := Task(), {"title": "Build", "when": "every 6 hours", **entry})
    submit(owner, f"{NEW}?like={task.pk}")
    assert entries.of(Task.objects.exclude(pk=task.pk).get()) == entries.of(task) | {"title": "Build (copy)"}


@pytest.mark.parametrize("key", STARTERS)
def test_each_starter_can_be_saved_as_it_is(wall, owner, key):
    submit(owner, f"{NEW}?starter={key}")
    task = Task.objects.get()
    assert task.rule.recurring
    assert {name: getattr(task, name) for name in STARTERS[key].values} == STARTERS[key].values


def test_grants_are_given_on_the_form_and_revoked_on_the_page(wall, owner):
    vault.store("TOKEN", "a long enough value")
    McpServer.objects.create(name="notes")
    job = {"action": "assistant", "text": "Publish", "when": "tonight"}
    submit(
        owner,
        **job,
        allow=["write", "secret:TOKEN", "mcp:notes"],
        sites="https://Example.org/news, nas.local:8080",
    )
    task = Task.objects.get()
    assert grants.held_by(task.scope) == {
        "write",
        "secret:TOKEN",
        "mcp:notes",
        "web:example.org",
        "web:nas.local:8080",
    }
    owner.post(f"/tasks/{task.pk}/revoke/", {"name": "write"})
    page = words(owner.get(task.get_absolute_url()))
    assert "Use the secret TOKEN" in page
    assert "Write files" not in page


def test_a_form_left_open_does_not_bring_back_a_revoked_grant(wall, owner, add):
    task = add("daily at 9:00", allow=["write"])
    stale = fields_of(owner.get(path := f"/tasks/{task.pk}/edit/").text, "task-form")
    owner.post(f"/tasks/{task.pk}/revoke/", {"name": "write"})
    assert owner.post(path, stale).status_code == 302
    assert grants.held_by(task.scope) == set()


def test_a_held_run_says_what_it_waits_for(wall, machine, owner, add):
    task = add("daily at 9:00", needs_power=True)
    machine.power = False
    wall.tick("09:00")
    for path in ("/", task.get_absolute_url()):
        assert "aiting for mains power" in words(owner.get(path))


def test_shared_context_can_be_read_and_reset(desk, model, owner, add):
    task = add("daily at 9:00", shared_context=True)
    model.says("The kettle is new.")
    desk.finish(tasks.run_now(task))
    remembered = re.compile(r"Shared context [1-9]\d* of 24,000 bytes.*The kettle is new")
    assert remembered.search(words(owner.get(task.get_absolute_url())))
    owner.post(f"/tasks/{task.pk}/reset/")
    assert "Shared context 0 of 24,000 bytes" in words(owner.get(task.get_absolute_url()))


def test_deleting_says_beforehand_what_it_will_cancel(wall, owner, add):
    task = add("daily at 9:00", allow=["write"])
    run = tasks.run_now(task)
    page = words(owner.get(path := f"/tasks/{task.pk}/delete/"))
    assert f"Run {run.pk} , which is queued, is cancelled. It loses its 1 grant." in page
    owner.post(path)
    assert (Task.objects.count(), Run.objects.get().status) == (0, "cancelled")


def test_a_new_browser_zone_names_its_tasks_and_offers_to_move_them(wall, owner, add):
    task = add("daily at 9:00", title="Stand-up", tz="Europe/Paris")
    travel.observe(SeenZone.Source.BROWSER, "Europe/Paris")
    owner.cookies["nightdesk_zone"] = "Asia%2FTokyo"
    assert "Still running by the clock in Europe/Paris: Stand-up" in words(owner.get("/"))
    owner.post("/tasks/zone/", {"previous": "Europe/Paris", "zone": "Asia/Tokyo", "move": "1"})
    task.refresh_from_db()
    assert task.zone == "Asia/Tokyo"


def test_an_export_can_be_imported_and_a_bad_entry_is_named(wall, owner, add):
    add("daily at 9:00", remind="Stretch")
    exported = owner.get("/tasks/export/").json()

    def load(items):
        return owner.post("/tasks/import/", {"file": SimpleUploadedFile("t", json.dumps(items).encode())})

    assert "Broken" in load([*exported, {"title": "Broken", "when": "never ever", "remind": "x"}]).text
    assert Task.objects.count() == 1
    load(exported)
    assert Task.objects.count() == 2
