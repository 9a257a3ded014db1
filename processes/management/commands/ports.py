from assistant.management import base
from processes import ports


class Command(base.Command):
    help = "List the TCP ports that are listening, who holds each, and whether it is ours."
    example = "nightdesk ports --json"

    def handle(self) -> None:
        listeners = ports.listeners()
        rows = [
            {
                "port": each.port,
                "addresses": each.addresses,
                "pid": each.pid,
                "user": each.user or None,
                "ours": bool(each.owner),
                "owner": each.owner or None,
                "command": each.line or None,
            }
            for each in listeners
        ]
        self.emit(rows)
        if caveat := ports.caveat(listeners):
            self.note(caveat)
