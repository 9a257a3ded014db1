"""Markdown from a model, as HTML that runs nothing and fetches nothing."""

from functools import lru_cache

import nh3
from django.utils.safestring import SafeString
from markdown_it import MarkdownIt

# With images off, one shows as a link that the user may choose to follow.
_parser = MarkdownIt("js-default", {"breaks": True}).disable("image")
_cleaner = nh3.Cleaner(
    tags=nh3.ALLOWED_TAGS - {"img"},
    attributes={"a": {"href", "title"}, "ol": {"start"}},
    url_schemes={"http", "https", "mailto"},
    link_rel="noopener noreferrer nofollow",
    set_tag_attribute_values={"a": {"target": "_blank"}},
)


# A live chat draws the same messages again on every change.
@lru_cache(maxsize=256)
def to_html(text: str) -> SafeString:
    return SafeString(_cleaner.clean(_parser.render(text)))


def to_words(text: str) -> SafeString:
    """Without its formatting, for a one-line preview."""
    return SafeString(nh3.clean(to_html(text), tags=set()))
