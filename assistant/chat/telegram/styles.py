"""A model's Markdown as plain text and entities. Unlike Telegram's own markup, those cannot fail to parse."""

from functools import cache
from typing import TYPE_CHECKING, Any

from assistant.chat.telegram.api import size

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

Entity = dict[str, Any]
KINDS = {"strong": "bold", "heading": "bold", "th": "bold", "em": "italic", "s": "strikethrough"}


def render(markdown: str) -> tuple[str, list[Entity]]:
    page = _Page()
    for token in _parser().parse(markdown):
        page.take(token)
    return "".join(page.parts), page.entities


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("js-default").disable("image")


class _Page:
    """Each piece of text has entities of its own, so that none overlap in a way that Telegram forbids."""

    def __init__(self) -> None:
        self.parts: list[str] = []
        self.entities: list[Entity] = []
        self.length = 0
        self.styles: list[str] = []
        self.lists = 0  # that are open
        self.gap = self.marker = ""  # Both wait for the next text, so that none trails.
        self.address, self.label_from = "", 0

    def take(self, token: "Token") -> None:
        name = token.type.removesuffix("_open").removesuffix("_close")
        if name in KINDS:
            self.styles = [*self.styles, KINDS[name]] if token.nesting > 0 else self.styles[:-1]
        match token.type:
            case "inline":
                for child in token.children or []:
                    self.take(child)
            case "text":
                self._write(token.content, self.styles)
            case "softbreak" | "hardbreak":
                self._write("\n", [])
            case "code_inline":
                self._write(token.content, ["code"])
            case "fence" | "code_block":
                self._write(token.content.rstrip("\n"), ["pre"])
                self._end_block()
            case "link_open":
                self.address, self.label_from = str(token.attrs["href"]), len(self.parts)
            case "link_close":
                # Spelled out: Telegram refuses a whole message for one link entity that it dislikes.
                if self.address not in ("", "".join(self.parts[self.label_from :]).strip()):
                    self._write(f" ({self.address})", [])
            case "bullet_list_open" | "ordered_list_open":
                self.lists += 1
            case "bullet_list_close" | "ordered_list_close":
                self.lists -= 1
                self._end_block()
            case "list_item_open":
                self.marker += "  " * (self.lists - 1) + (f"{token.info}. " if token.info else "• ")
            case "blockquote_open":
                self.marker += "> "
            case "th_close" | "td_close":
                self.gap += " | "
            case "tr_close":
                self.gap = "\n"
            case "paragraph_close" | "heading_close" | "table_close" | "list_item_close":
                self._write("", [])
                self._end_block()

    def _end_block(self) -> None:
        self.gap = "\n" if self.lists else "\n\n"

    def _write(self, text: str, kinds: list[str]) -> None:
        if not (text or self.marker):
            return
        lead = (self.gap if self.parts else "") + self.marker
        self.gap = self.marker = ""
        offset = self.length + size(lead)
        if text.strip():
            self.entities += [
                {"type": kind, "offset": offset, "length": size(text)} for kind in dict.fromkeys(kinds)
            ]
        self.parts.append(lead + text)
        self.length = offset + size(text)
