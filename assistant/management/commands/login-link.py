from assistant.management import base
from assistant.site import address, links


class Command(base.Command):
    help = "Print a link that signs you in once, also when you have forgotten your password."
    example = "nightdesk login-link"

    def handle(self) -> None:
        url = address.public() + links.create()
        self.emit({"url": url}, url)
