import socket
from argparse import ArgumentParser
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial

from django.conf import settings
from django.utils.module_loading import import_string

from assistant import plugins
from assistant.management import base
from assistant.models import Profile
from assistant.runtime import clusters, housekeeping, lock, membership, queue
from assistant.runtime.broker import channel_of
from assistant.runtime.heartbeats import ASSISTANT_CLUSTER
from assistant.runtime.supervisor import Supervisor
from assistant.site import address, links

ROLES = {"all": ("web", "worker"), "web": ("web",), "worker": ("worker",)}


class Command(base.Command):
    help = "Run Nightdesk: the pages, the clock and the workers."
    example = "nightdesk serve --port 9000"

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--host", default=address.DEFAULT_HOST, help="default: %(default)s")
        parser.add_argument(
            "--port", type=int, default=address.DEFAULT_PORT, help="0 for any free one; default: %(default)s"
        )
        parser.add_argument("--role", choices=ROLES, default="all", help="only the pages, or only the work")

    def handle(self, host: str, port: int, role: str) -> None:
        targets: dict[str, Callable[[], None]] = {}
        with ExitStack() as held:
            for part in ROLES[role]:
                held.enter_context(lock.take(part))
            if "web" in ROLES[role]:
                sock = held.enter_context(address.listen(host, port))
                targets["web"] = partial(_call, "assistant.site.server.run", sock)
            membership.join(works="worker" in ROLES[role])
            if settings.SHARED_DATABASE:
                targets["relay"] = partial(_call, "assistant.runtime.relay.run")
            if "worker" in ROLES[role]:
                housekeeping.plan()
                if Profile.objects.exists():
                    queue.warm_runner()
                targets |= {"general workers": clusters.general, "assistant": clusters.assistant}
                targets |= {name: partial(_call, path) for name, path in plugins.services.items()}
            bells = {name: name for name in plugins.services} | {"assistant": channel_of(ASSISTANT_CLUSTER)}
            Supervisor(targets, bells).run(partial(self._announce, host, "web" in targets))

    def _announce(self, host: str, has_pages: bool) -> None:
        url = address.local() if has_pages else None
        link = address.public() + links.create() if has_pages and not links.has_password() else None
        lines = [f"Nightdesk is listening at {url}" if url else "Nightdesk is working, with no pages."]
        if url and host in address.EVERYWHERE:
            lines.append("It also listens on every other address of this machine.")
        if url and settings.PUBLIC_URL:
            lines.append(f"Its public address is {settings.PUBLIC_URL}")
        if settings.SHARED_DATABASE:
            lines.append(f"This is the machine {settings.MACHINE}.")
        if link:
            lines.append(f"Open this one-time link to set your password: {link}")
        lines.append(f"Its data is in {settings.DATA_DIR}. Press Ctrl-C to stop.")
        self.emit({"url": url, "sign_in_url": link}, "\n".join(lines))
        self.stdout.flush()


def _call(path: str, *arguments: socket.socket) -> None:
    """Imports in the child, so that no other process carries those modules."""
    import_string(path)(*arguments)
