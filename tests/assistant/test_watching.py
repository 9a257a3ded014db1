"""Recalling a pause, the heartbeat URL and the outage notice."""

from datetime import timedelta

import time_machine
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from django_q.models import OrmQ

from assistant import pauses
from assistant.chat import outages, wiring
from assistant.chat.delivery import destinations, monitor
from assistant.models import Heartbeat, Monitor
from assistant.runtime import heartbeats
from scheduler import entries
from scheduler.clock import Clock
from scheduler.models import Task


def be_well():
    for role in heartbeats.ESSENTIAL:
        heartbeats.Pulse(role).beat()


def test_an_unanswered_pause_is_recalled_once_and_an_answered_one_never(desk, model, hook):
    destinations.store("hook", "JSON", hook.url())
    model.calls("ask_user", question="Which title?")
    model.calls("ask_user", question="Which colour?")
    waiting, answered = desk.run_until_paused(), desk.run_until_paused()
    pauses.answer(answered, "Red")
    for hours_left, notices in ((19, 0), (18, 1), (1, 1)):
        with time_machine.travel(waiting.expires_at - timedelta(hours=hours_left), tick=False):
            Clock().tick()
        assert len(desk.notices()) == notices
    heading = "Still waiting, and expires in 18 hours: Job"
    assert (desk.notices()[0].heading, desk.notices()[0].text) == (heading, "Which title?")
    assert [each.heading for each in waiting.deliveries.all()] == ["Question: Job", heading]


def test_with_nothing_set_up_a_sweep_makes_two_queries_and_queues_nothing(bare_desk):
    with CaptureQueriesContext(connection) as queries:
        wiring.on_sweep()
    assert (len(queries), OrmQ.objects.count()) == (2, 0)


def test_the_heartbeat_url_is_called_each_minute_and_only_while_all_is_well(bare_desk, hook):
    url = hook.url("ping/3f1c-hidden", "http")
    assert "hidden" not in bare_desk.cli("heartbeat", "set", stdin=f"{url}\n").stdout
    monitor.look()
    monitor.call()
    assert (hook.requests, OrmQ.objects.count()) == ([], 0)
    be_well()
    monitor.call()
    monitor.call()
    assert hook.requests == [{"path": "/ping/3f1c-hidden"}]
    hook.status = 404
    with time_machine.travel(timezone.now() + timedelta(minutes=1)):
        monitor.call()
    assert bare_desk.cli("heartbeat", "show", "--json").json["error"] == "127.0.0.1 answered with status 404."
    Heartbeat.objects.filter(role=heartbeats.GENERAL_CLUSTER).delete()
    with time_machine.travel(timezone.now() + timedelta(minutes=2)):
        monitor.call()
    assert len(hook.requests) == 2
    assert bare_desk.cli("heartbeat", "remove", "--json").json == {"removed": True}
    assert not Monitor.objects.exists()


def test_a_bad_heartbeat_url_keeps_the_old_one(bare_desk, hook):
    old = monitor.save(hook.url(scheme="http"))
    for url in ("", "127.0.0.1/ping", "ftp://127.0.0.1/", "http://", "http://a b/", "http://[x"):
        assert bare_desk.cli("heartbeat", "set", stdin=url).code == 2, url
        assert Monitor.objects.get() == old


def went_down(ago, *tasks):
    """Leave things as a Nightdesk that stopped so long ago would have."""
    then = timezone.now() - ago
    with time_machine.travel(then):
        for title, when, more in tasks:
            entries.save(Task(), {"title": title, "when": when, "tz": "UTC", "remind": "x", **more})
    heartbeats.Pulse(heartbeats.CLOCK).beat()
    Heartbeat.objects.update(seen_at=then)
    return then


def outage_notices(desk):
    return [notice for notice in desk.notices() if "was down" in notice.heading]


def test_one_notice_says_how_long_it_was_down_and_what_ran_late_or_was_missed(bare_desk):
    then = went_down(
        timedelta(hours=3),
        ("Tea", "in 1 hour", {}),
        ("Stand-up", "in 2 hours", {"skip_if_late": "5 min"}),
        ("Later", "in 5 hours", {}),
    )
    Clock().tick()
    Clock().tick()
    Heartbeat.objects.update(seen_at=then)  # As a second clock would have seen it.
    outages.report()
    (notice,) = outage_notices(bare_desk)
    assert notice.heading == "Nightdesk was down for 3 hours"
    assert notice.text.splitlines()[2:] == ["Late by 2 hours: Tea", "Missed: Stand-up (1 due time)"]


def test_an_outage_that_delayed_nothing_gets_no_notice(bare_desk):
    went_down(timedelta(hours=3), ("Later", "in 5 hours", {}))
    Clock().tick()
    assert bare_desk.notices() == []


def test_there_was_no_outage_if_another_clock_kept_going(bare_desk):
    went_down(timedelta(hours=3), ("Tea", "in 1 hour", {}))
    Heartbeat.objects.create(role=heartbeats.CLOCK, host="other", pid=1, born=0, seen_at=timezone.now())
    Clock().tick()
    assert (len(bare_desk.notices()), outage_notices(bare_desk)) == (1, [])
