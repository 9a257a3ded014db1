"""Plugs outside delivery, recalls and the outage notice into the clock and the runs."""

from assistant import plugins
from assistant.chat import notices, outages
from assistant.chat.delivery import monitor, outbox, queue
from assistant.chat.telegram import answers
from assistant.models import Bot, Secret
from assistant.models.deliveries import SECRET_PREFIX


def on_sweep(**_: object) -> None:
    notices.recall_due()
    # Each destination, bot and heartbeat URL has a secret, so with none of them this is the only query.
    if not Secret.objects.filter(name__startswith=SECRET_PREFIX).exists():
        return
    monitor.look()
    if outbox.due().filter(destination__owner=None).exists() or Bot.objects.filter(owner=None).exists():
        queue.call_dispatcher()


plugins.sweeping.connect(on_sweep)
plugins.clock_returned.connect(outages.report)
plugins.run_ended.connect(answers.on_run_ended)
plugins.overview_panels.append("assistant.web.views.delivery.trouble")
plugins.run_panels.append("assistant.web.views.delivery.of_run")
