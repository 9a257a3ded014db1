import os
from datetime import timedelta

import pytest
import time_machine
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from assistant.agent import context
from assistant.chat.delivery import destinations
from assistant.models import Call, Conversation, Event, Message, Pause, Run, Step
from assistant.upkeep import batches, pruning
from processes.models import Command, Download, Launch
from scheduler import snoozes, tasks
from scheduler.models import Stage
from tests.scheduler.conftest import add  # noqa: F401

LONG_AGO = timezone.now() - timedelta(days=100)


def prune_later(desk, days=91, *options):
    with time_machine.travel(timezone.now() + timedelta(days=days)):
        return {name: n for name, n in desk.cli("prune", "--json", *options).json["removed"].items() if n}


def ended(scope, **fields):
    fields = {"status": "succeeded", "due_at": LONG_AGO, "finished_at": LONG_AGO} | fields
    return Run.objects.create(conversation=scope, kind="assistant", **fields)


def launch_with_output(**fields):
    launch = Launch.objects.create(argv=["true"], **{"status": "succeeded", "ended_at": LONG_AGO} | fields)
    launch.folder.mkdir(parents=True)
    launch.log_path.write_text("output")
    return launch


def test_old_runs_go_with_all_that_hangs_from_them_but_the_last_stays(desk, model, add):  # noqa: F811
    task = add("daily at 9am", workdir=str(desk.workdir), allow=["write"])
    model.calls("ask_user", question="Which?")
    model.calls("write_file", path="mine.txt", content="mine")
    model.says("First.")
    first = desk.answer(desk.finish(tasks.run_now(task)).pauses.get(), "This.")
    model.says("Second.")
    last = desk.finish(tasks.run_now(task))
    assert first.status == "succeeded"

    assert prune_later(desk, 89) == {}
    assert prune_later(desk) == {"runs": 1, "notices": 1}

    assert list(Run.objects.all()) == [last]
    assert not (Pause.objects.exists() or Call.objects.exists())
    assert {*Event.objects.values_list("run"), *Step.objects.values_list("run")} == {(last.pk,)}
    assert [notice.text for notice in desk.notices()] == ["Second."]
    assert desk.read("mine.txt") == "mine"


def test_shared_context_stays_whole_with_the_users_answers(desk, model, add):  # noqa: F811
    task = add("daily at 9am", shared_context=True)
    model.calls("ask_user", question="Which?")
    for text in ("First.", "Second.", "Third."):
        model.says(text)
    desk.answer(desk.finish(tasks.run_now(task)).pauses.get(), "The blue one.")
    desk.finish(tasks.run_now(task))
    desk.finish(tasks.run_now(task))
    remembered = context.of(task.scope)
    assert prune_later(desk) == {"runs": 1, "notices": 1}
    assert context.of(task.scope) == remembered
    assert "The blue one." in str(remembered) and "Second." in str(remembered)


def test_a_chat_keeps_its_words_and_an_open_run_its_card(desk, model):
    model.says("Hello.")
    desk.chat("Hi.")
    model.calls("ask_user", question="Which?")
    pause = desk.run_until_paused()
    assert prune_later(desk) == {"runs": 1}
    assert [each.text for each in desk.main.messages.order_by("pk")] == ["Hi.", "Hello.", "Which?"]
    model.says("Done.")
    assert desk.answer(pause, "This.").status == "succeeded"


def test_a_run_stays_while_something_of_its_own_is_open(bare_desk, add, hook):  # noqa: F811
    task = add("daily at 9am", remind="Stretch")
    snoozed = tasks.run_now(task)
    snoozes.snooze(snoozed, timedelta(days=200))
    last = tasks.run_now(task)
    unsent, downloading, launching, serving, just_ended, _ = (ended(bare_desk.main) for _ in range(6))
    destinations.add("hook", hook.url()).deliveries.create(run=unsent)
    Download.objects.create(run=downloading, status="paused")
    Launch.objects.create(run=launching, argv=[], status="running")
    Command.objects.create(run=serving, name="web", argv=[])
    Run.objects.filter(pk=just_ended.pk).update(finished_at=timezone.now() + timedelta(days=90))
    assert prune_later(bare_desk) == {"runs": 1}
    assert set(Run.objects.all()) == {snoozed, last, unsent, downloading, launching, serving, just_ended}


def test_output_goes_with_its_launch_unless_a_command_or_a_kept_run_shows_it(bare_desk, data_dir):
    old, new = ended(bare_desk.main), ended(bare_desk.main, finished_at=timezone.now())
    command = Command.objects.create(name="web", argv=[], status="stopped")
    Stage.objects.create(run=old, role="command", launch=launch_with_output(run=old))
    launch_with_output(command=command)
    command.launch = launch_with_output(command=command)
    command.save()
    kept = [command.launch, launch_with_output(run=new), launch_with_output(status="running", ended_at=None)]
    for name in ("stray", "new-stray"):
        (data_dir / "launches" / name).mkdir()
    os.utime(data_dir / "launches" / "stray", (0, 0))
    assert prune_later(bare_desk, 0) == {"runs": 1, "launches": 1, "stray_output": 1}
    assert set(Launch.objects.all()) == set(kept)
    assert {p.name for p in (data_dir / "launches").iterdir()} == {"new-stray", *(k.token.hex for k in kept)}


def test_an_old_download_loses_its_record_and_partial_file_but_never_the_users_file(bare_desk, tmp_path):
    for status in ("completed", "failed", "paused"):
        row = Download.objects.create(folder=tmp_path, name=status, status=status)
        name = status if status == "completed" else f".nightdesk-{row.token.hex}.part"
        (tmp_path / name).write_text(status)
    assert prune_later(bare_desk) == {"downloads": 2}
    assert sorted(path.read_text() for path in tmp_path.iterdir()) == ["completed", "paused"]


def test_shared_context_loses_only_what_no_run_can_see(bare_desk, add):  # noqa: F811
    scope = add("daily at 9am", shared_context=True).scope
    Message.objects.bulk_create(Message(conversation=scope, kind="assistant", text=n) for n in range(500))
    seen = context.of(scope)
    assert prune_later(bare_desk) == {"forgotten_context": 99}
    assert context.of(scope) == seen


def test_a_deleted_task_leaves_nothing_in_the_end(bare_desk, add):  # noqa: F811
    tasks.run_now(task := add("daily at 9am", remind="Stretch"))
    tasks.delete(task)
    assert prune_later(bare_desk, 2, "--days", 1) == {"runs": 1, "notices": 1, "deleted_tasks": 1}
    assert list(Conversation.objects.all()) == [bare_desk.main]


@pytest.mark.parametrize("days", [0, 10**9])
def test_history_can_be_kept_for_good(bare_desk, days):
    ended(bare_desk.main)
    assert pruning.prune(days)["runs"] == 0


def test_much_history_goes_in_many_transactions(bare_desk):
    main = bare_desk.main
    Run.objects.bulk_create(Run(conversation=main, status="failed", due_at=LONG_AGO) for _ in range(2000))
    with CaptureQueriesContext(connection) as queries:
        assert pruning.prune(90)["runs"] == 2000
    deletes = [query["sql"] for query in queries if query["sql"].startswith('DELETE FROM "assistant_run"')]
    assert len(deletes) > 2 and max(sql.count(",") for sql in deletes) < batches.LARGEST_SIZE
