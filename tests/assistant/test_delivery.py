import subprocess
import sys
from contextlib import closing
from datetime import UTC, datetime, time, timedelta
from types import SimpleNamespace

import pytest
import time_machine
from django.core.exceptions import ValidationError
from django.utils import timezone
from django_q.conf import Conf
from django_q.models import OrmQ
from hypothesis import given, settings
from hypothesis import strategies as st

from assistant import pauses, vault
from assistant.chat import conversations, notices
from assistant.chat.delivery import (
    apprise_child,
    courier,
    destinations,
    dispatcher,
    letters,
    outbox,
    queue,
    quiet,
    sending,
)
from assistant.chat.telegram import api
from assistant.models import Delivery, Destination, Heartbeat, Run, Secret
from assistant.runtime import heartbeats
from tests.support.waiting import wait_for
from tests.support.webhook_server import WebhookServer


def destination(name, url, **options):
    """Stored without Apprise's check, which takes half a second."""
    return destinations.store(name, "JSON", url, **options)


@pytest.fixture(scope="module")
def kept_open():
    with WebhookServer() as server, closing(courier.Courier(server.url())) as sender:
        yield server, SimpleNamespace(send=sender.send, close=lambda: None)


@pytest.fixture
def warm_hook(bare_desk, kept_open, monkeypatch):
    """The webhook of a destination named “hook”. Tests share its Apprise process, which is slow to start."""
    server, sender = kept_open
    server.requests.clear()
    server.script.clear()
    destination("hook", server.url())
    monkeypatch.setattr(sending, "sender_for", lambda _: sender)
    return server


def fire(desk, title, *flags):
    task = desk.cli("task", "add", title, "--when", "every day at 9:00", *flags, "--json").json
    return desk.finish(Run.objects.get(pk=desk.cli("task", "run", task["id"], "--json").json["id"]))


def routed(run):
    return sorted(run.deliveries.values_list("destination__name", flat=True))


def test_a_destination_is_added_tested_and_removed_and_its_url_never_shown(bare_desk, hook):
    added = bare_desk.cli("destination", "add", " My  hook ", "--json", stdin=f"\n {hook.url()} \r\n")
    assert (added.json["name"], added.json["service"], hook.requests) == ("My hook", "JSON", [])
    hook.script.append(502)
    refused = bare_desk.cli("destination", "test", "my hook")
    assert (refused.code, "502" in refused.stderr) == (1, True)
    assert bare_desk.cli("destination", "test", "MY HOOK").code == 0
    assert hook.titles == ["Test from Nightdesk"] * 2
    listed = bare_desk.cli("destination", "list").stdout
    assert "My hook" in listed
    assert "s3cr3t" not in listed + added.stdout + refused.stderr + Secret.objects.get().sealed
    assert bare_desk.cli("destination", "remove", "my hook").code == 0
    assert not Secret.objects.exists()


def test_bad_input_names_its_cause_and_stores_nothing(bare_desk, hook):
    destination("taken", hook.url())
    for name, url, cause in (
        ("a", "", "Give an Apprise URL"),
        ("a", "json://127.0.0.1/a\njson://127.0.0.1/b", "one URL"),
        ("a", "json://127.0.0.1/" + "x" * 4000, "up to 4,000"),
        ("a", "https://127.0.0.1/hidden-token", "write json://"),
        ("Telegram", "json://127.0.0.1/", "two-way bot"),
        ("TAKEN", "json://127.0.0.1/", "already"),
        ("json://127.0.0.1/hidden-token", "", "name is up to"),
    ):
        outcome = bare_desk.cli("destination", "add", name, stdin=url)
        assert cause in outcome.stderr
        assert (outcome.code, "hidden-token" in outcome.stderr, Secret.objects.count()) == (2, False, 1)


def test_no_run_can_ask_for_a_url_and_redaction_covers_it(desk, model, hook):
    name = destination("hook", hook.url()).secret.name
    assert (vault.find(name), desk.cli("secret", "list", "--json").json) == (None, [])
    flags = ["--when", "every day at 9:00", "--assistant", "Go.", "--allow", f"secret:{name}"]
    assert desk.cli("task", "add", "Job", *flags).code == 2
    desk.write("notes.txt", f"Send to {hook.url()}")
    model.calls("read_file", path="notes.txt")
    desk.run()
    assert f"Send to [secret:{name}]" in model.requests[-1].text


def test_a_tasks_choice_replaces_the_default_destinations(desk, hook):
    destination("phone", hook.url("a"))
    destination("mail", hook.url("b"))
    destination("team", hook.url("c"), follows_main=False)
    side = conversations.create("Side").pk
    assert routed(fire(desk, "Usual", "--remind", "x")) == ["mail", "phone"]
    assert routed(fire(desk, "Aside", "--remind", "x", "--conversation", side)) == []
    chosen = fire(desk, "Chosen", "--remind", "x", "--deliver", " TEAM", "--deliver", "mail")
    assert routed(chosen) == ["mail", "team"]
    assert desk.cli("task", "export").json[-1]["deliver"] == ["mail", "team"]
    unknown = desk.cli("task", "add", "T", "--when", "in 1 hour", "--remind", "x", "--deliver", "fax")
    assert (unknown.code, "phone, mail, team" in unknown.stderr) == (2, True)
    desk.cli("destination", "remove", "mail")
    assert "now apply to “Chosen”" in desk.cli("destination", "remove", "team").stdout
    task = desk.cli("task", "edit", chosen.conversation.task.pk, "--deliver", "phone", "--json").json
    assert desk.cli("task", "edit", task["id"], "--deliver", "", "--json").json["deliver"] == []


def test_a_notice_from_the_assistants_worker_calls_the_general_workers_once(bare_desk, hook, monkeypatch):
    monkeypatch.setattr(Conf, "CLUSTER_NAME", heartbeats.ASSISTANT_CLUSTER)
    destination("hook", hook.url())
    notices.post(bare_desk.main, "First", "")
    notices.post(bare_desk.main, "Second", "")
    assert [message.key for message in OrmQ.objects.all()] == [heartbeats.GENERAL_CLUSTER]


def test_a_failing_webhook_leaves_the_run_succeeded_and_its_retry_calls_no_model(
    desk, model, warm_hook, settings
):
    settings.PUBLIC_URL = "https://desk.example.org"
    warm_hook.script.append(502)
    model.says("Three <b>new</b> items.")
    run = fire(desk, "Digest", "--assistant", "Sum up.")
    dispatcher.serve()
    delivery = run.deliveries.get()
    assert (run.status, delivery.status, delivery.attempts) == ("succeeded", "pending", 1)
    (shown,) = desk.cli("run", "show", run.pk, "--json").json["deliveries"]
    assert (shown["destination"], shown["status"], "502" in shown["error"]) == ("hook", "pending", True)
    assert "pending to hook: Finished" in desk.cli("run", "show", run.pk).stdout
    dispatcher.serve()
    assert len(warm_hook.requests) == 1
    with time_machine.travel(delivery.retry_at):
        dispatcher.serve()
    assert warm_hook.titles == [desk.notices()[0].heading] * 2
    assert (
        warm_hook.requests[1]["message"]
        == f"Three <b>new</b> items.\n\nhttps://desk.example.org/runs/{run.pk}/"
    )
    assert (desk.cli("destination", "log", "--json").json[0]["status"], len(model.requests)) == ("sent", 1)


def test_after_the_last_try_a_delivery_is_failed_until_the_user_retries_it(bare_desk, warm_hook, monkeypatch):
    monkeypatch.setattr(sending, "WAITS", (0, 0))
    warm_hook.script += [500] * 3
    notices.post(bare_desk.main, "News", "")
    dispatcher.serve()
    assert Delivery.objects.troubled().get().status == "failed"
    assert bare_desk.cli("destination", "retry", "hook").code == 0
    dispatcher.serve()
    assert (Delivery.objects.get().status, len(warm_hook.requests)) == ("sent", 4)
    assert not Heartbeat.objects.exists()  # The dispatcher has left.


def test_a_destination_that_hangs_holds_up_no_other_and_is_ended(bare_desk, hook, smtp, monkeypatch):
    destination("slow", hook.url("hook?rto=100"))
    destination("mail", f"mailto://{smtp.host}:{smtp.port}?from=desk@example.org&to=me@example.org")
    hold = hook.stalls()
    notices.post(bare_desk.main, "Tea\r\nBcc: other@example.org", "<script>Größe</script> " + "x" * 40_000)
    thread = queue.in_thread("outbox", dispatcher.serve)
    wait_for(lambda: hook.requests and Delivery.objects.filter(status="sent").exists())
    (mail,) = smtp.messages
    assert (mail["subject"], smtp.recipients) == ("Tea Bcc: other@example.org", [["me@example.org"]])
    body = mail.get_body(["html", "plain"])
    assert body.get_content_type() == "text/plain"
    assert body.get_content().startswith("<script>Größe</script>")
    assert body.get_content().rstrip().endswith(letters.CUT)
    hold.set()
    thread.join()

    hook.stalls()
    sender = sending.sender_for(Destination.objects.get(name="slow"))
    sender.open()
    child = sender.child
    monkeypatch.setattr(courier, "DEADLINE_SECONDS", 0.1)
    with pytest.raises(letters.Refused, match="had not finished"):
        sender.send(Delivery(heading="Again"))
    assert child.poll() is not None


def test_ntfy_gets_no_more_than_its_limit_in_bytes_and_the_link(bare_desk, hook, settings):
    settings.PUBLIC_URL = "https://desk.example.org"
    destination("phone", hook.url("topic?mode=private", "ntfy"))
    notices.post(bare_desk.main, "Long", "ß" * 9000)
    dispatcher.serve()
    (request,) = hook.requests
    assert (request["topic"], request["title"]) == ("topic", "Long")
    assert 3000 < len(request["message"].encode()) < 4096
    assert request["message"].endswith(f"ß{letters.CUT}\n\nhttps://desk.example.org/")


def test_a_url_may_ask_for_long_text_in_parts(bare_desk, hook):
    destination("hook", hook.url("hook?overflow=split"))
    notices.post(bare_desk.main, "Long", "x" * 40_000)
    dispatcher.serve()
    assert (len(hook.requests), "".join(each["message"] for each in hook.requests)) == (2, "x" * 40_000)


def test_a_result_mentions_nobody_in_discord():
    service = apprise_child.load(f"discord://123456789012345678/{'a' * 40}")  # It is only read.
    assert service.ping_payload("")["allowed_mentions"] == {"parse": [], "users": [], "roles": []}


def test_quiet_hours_hold_results_but_not_reminders_or_pauses(desk, model, warm_hook):
    assert desk.cli("destination", "quiet", "10PM", "to", "7am", "--tz", "asia/tokyo").code == 0
    with time_machine.travel(datetime(2027, 3, 1, 18, tzinfo=UTC)):  # 03:00 there
        fire(desk, "Digest", "--assistant", "Sum up.")
        fire(desk, "Pills", "--remind", "Take them.")
        model.calls("ask_user", question="Which?", choices=["Red", "Blue"])
        fire(desk, "Paint", "--assistant", "Ask.")
        dispatcher.serve()
    assert warm_hook.titles == ["Reminder: Pills", "Question: Paint"]
    assert warm_hook.requests[1]["message"] == "Which?\n- Red\n- Blue\n\nAnswer in Nightdesk."
    with time_machine.travel(datetime(2027, 3, 1, 21, 59, tzinfo=UTC)):
        assert not outbox.due()
    with time_machine.travel(datetime(2027, 3, 1, 22, tzinfo=UTC)):
        assert outbox.due().get().heading.endswith(": Digest")


def test_a_pause_that_is_answered_before_it_goes_out_is_withdrawn(desk, model, hook):
    destination("hook", hook.url())
    model.calls("ask_user", question="Which?")
    pauses.answer(desk.run_until_paused(), "This.")
    dispatcher.serve()
    assert (Delivery.objects.get().status, hook.requests) == ("withdrawn", [])


def test_old_deliveries_are_pruned_unless_they_are_unsent(bare_desk, hook):
    to, then = destination("hook", hook.url()), timezone.now() - timedelta(days=31)
    for status in Delivery.Status.values:
        to.deliveries.create(status=status, created_at=then)
    outbox.prune()
    assert [each.status for each in Delivery.objects.all()] == ["pending", "failed"]


@pytest.mark.parametrize("text", ["22:00-07:00", " 22 – 7 ", "10pm to 7AM", "From 22.00 until 07:00"])
def test_quiet_hours_are_read_as_people_write_them(text):
    assert quiet.parse(text) == (time(22), time(7))


@pytest.mark.parametrize("text", ["22", "25-7", "22:60-7", "7-7", "0-24", "10-7am", "13pm-7am", "nights"])
def test_unclear_quiet_hours_are_refused(text):
    with pytest.raises(ValidationError):
        quiet.parse(text)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(
    st.text("aé😀 \n", max_size=300),
    st.sampled_from(["", "https://desk.example.org/runs/1/"]),
    st.integers(10, 400),
    st.sampled_from([len, api.size, lambda text: len(text.encode())]),
)
def test_a_cut_fits_says_so_and_keeps_the_link_where_there_is_room(text, link, room, size):
    fitted = letters.fit(text, link, room, size)
    assert size(fitted) <= room
    assert fitted.startswith(text) or "…" in fitted
    assert text.startswith(fitted.removesuffix(f"\n\n{link}" if link else "").partition("…")[0])
    assert fitted.endswith(link) or room < 70


def test_starting_nightdesk_imports_neither_apprise_nor_an_http_client():
    code = (
        "import sys, django; django.setup(); import assistant.chat.delivery.dispatcher, scheduler.clock;"
        "print({'apprise', 'requests', 'httpx2'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
