from django_q.models import OrmQ
from django_q.tasks import async_task

from assistant.runtime import wakeups


def test_a_message_is_stored_before_its_cluster_is_woken(bare_desk, monkeypatch):
    woken = []
    monkeypatch.setattr(wakeups, "send", lambda channel: woken.append((channel, OrmQ.objects.count())))
    async_task("time.time")
    assert woken == [("queue-nightdesk", 1)]
