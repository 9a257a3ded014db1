import json

import pytest
from django.db import connection

from assistant import vault
from assistant.chat import conversations
from scheduler import tasks, transfer
from scheduler.models import Task

GOOD = {"title": "Good", "when": "daily at 9am", "remind": "x"}


@pytest.fixture
def load(desk, tmp_path):
    def load(content):
        (tmp_path / "tasks.json").write_bytes(
            content if isinstance(content, bytes) else json.dumps(content).encode()
        )
        return desk.cli("task", "import", tmp_path / "tasks.json", "--json")

    return load


def listing(desk):
    return [task | {"id": 0, "origin": "", "state": ""} for task in desk.cli("task", "list", "--json").json]


def test_an_export_makes_the_same_tasks_again_and_holds_no_secret(desk, wall, add, load):
    vault.store("TOKEN", "hunter2hunter2")
    side = conversations.create("2030")
    add(
        "every other Monday at 10am, 5 times",
        tz="Asia/Tokyo",
        remind="Zoë’s “day”\n\n- a",
        conversation="2030",
    )
    add("every 90 minutes", allow=["write", "secret:TOKEN"], workdir=str(desk.workdir), shared_context=True)
    add(
        "@daily",
        notify="failure",
        skip_if_late="1h",
        max_steps=7,
        max_time="90s",
        pause_expiry="2d",
        enabled=False,
    )
    add("in 1 minute", remind="Finished by then")
    add("every 10 seconds, 3 times", remind="So is this")
    wall.tick("2027-03-01 08:05")
    before, exported = listing(desk), desk.cli("task", "export").stdout
    for task in Task.objects.all():
        tasks.delete(task)
    conversations.delete(side)
    wall.set("08:20")
    assert load(exported.encode()).code == 0
    assert listing(desk) == before
    assert "hunter2" not in exported


def test_an_import_is_checked_before_it_takes_the_lock_and_then_written_in_bulk(desk):
    entry = {"title": "Job", "when": "daily at 9am", "command": "true", "allow": "secret:TOKEN"}
    data = json.dumps([entry | {"conversation": ["News", "news", "Main"]}] * 60).encode()
    locked = []

    def watch(execute, sql, *rest):
        locked.extend([sql] if connection.in_atomic_block else [])
        return execute(sql, *rest)

    with connection.execute_wrapper(watch):
        transfer.load(data)
    assert 0 < len(locked) < 30
    stored = listing(desk)
    assert [sorted(task["conversation"]) for task in stored] == [["Main", "News"]] * 60
    assert "TOKEN is not set" in stored[-1]["problem"]


def test_one_bad_entry_stops_the_whole_import_and_each_is_named(load):
    late = GOOD | {"title": "Late", "when": "2020-01-01 10:00"}
    outcome = load([GOOD, late, GOOD | {"colour": "red"}, "text", GOOD | {"remind": 5}, {"remind": "x"}])
    assert outcome.code == 2
    lines = outcome.stderr.splitlines()
    assert [line.split(":")[0] for line in lines] == [
        *(
            "Nothing was imported.",
            "Entry 2 (“Late”)",
            "Entry 3 (“Good”)",
            "Entry 4",
            "Entry 5 (“Good”)",
            "Entry 6",
        )
    ]
    assert not Task.objects.exists()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it_and_people_type_it_is_read(load, encoding):
    entry = {
        "Title": " Café ",
        "WHEN": "Daily at 9AM",
        "assistant": "x",
        "shared-context": "Yes",
        "model": None,
    }
    text = json.dumps([entry], indent=1, ensure_ascii=False).replace("\n", "\r\n")
    (task,) = load(text.encode(encoding)).json
    assert (task["title"], task["shared_context"]) == ("Café", True)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'[{"title": "a",}]', "line 1"),
        (b"[" * 100_000, "nested"),
        (b"7", "array"),
        (b'[{"when": "9am", "when": "10am"}]', "twice"),
        (b'[{"title": "a", "remind": "b", "schedule": [1]}]', "schedule"),
    ],
    ids=["syntax", "nesting", "number", "repeat", "schedule"],
)
def test_a_damaged_file_is_refused_with_its_cause(load, content, cause):
    outcome = load(content)
    assert (outcome.code, cause in outcome.stderr) == (2, True)
