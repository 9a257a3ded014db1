"""A terminal's colours, as HTML."""

from django.utils.html import escape, format_html
from django.utils.safestring import SafeString
from rich.ansi import AnsiDecoder
from rich.color import ColorSystem
from rich.style import Style

from assistant.management.terminal import harmless


def _classes(style: Style) -> str:
    """Classes, since the content policy allows no inline style. So there are 16 colours."""
    names = [name for name in ("bold", "dim", "italic", "underline") if getattr(style, name)]
    for ground, colour in (("fg", style.color), ("bg", style.bgcolor)):
        if colour and not colour.is_default:
            names.append(f"{ground}{colour.downgrade(ColorSystem.STANDARD).number}")
    return " ".join(f"ansi-{name}" for name in names)


def as_html(text: str) -> SafeString:
    decoder = AnsiDecoder()
    parts: list[str] = []
    for source in text.split("\n"):
        line, done = decoder.decode_line(source), 0
        for start, end, style in line.spans:
            parts.append(escape(harmless(line.plain[done:start])))
            if isinstance(style, Style):
                words = harmless(line.plain[start:end])
                parts.append(format_html('<span class="{}">{}</span>', _classes(style), words))
            done = end
        parts.append(escape(harmless(line.plain[done:])) + "\n")
    return SafeString("".join(parts))
