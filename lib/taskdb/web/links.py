"""Web addresses in anybody's text, as links: the templates' filter `linked`."""

from linkify_it import LinkifyIt  # type: ignore[import-untyped]
from markupsafe import Markup, escape

# The library takes time for each address, and more in a long text. What follows this many characters stays plain.
_MOST_SEARCHED = 20_000
_LINK = Markup('<a class="in-text" href="{0}" rel="noopener noreferrer nofollow" target="_blank">{0}</a>')


def linked(text: str) -> Markup:
    """Only http and https, and a link's words are always its whole address."""
    if "://" not in text:
        return escape(text)
    # It keeps the state of a search, so threads can't share one.
    finder = LinkifyIt({"ftp:": None, "mailto:": None, "//": None}, {"fuzzy_link": False, "fuzzy_email": False})
    pieces, end = [], 0
    for found in finder.match(text[:_MOST_SEARCHED]) or ():
        # An invisible character could make it read as another address.
        if found.raw.isprintable() and found.last_index < _MOST_SEARCHED:
            pieces += [text[end : found.index], _LINK.format(found.raw)]
            end = found.last_index
    return Markup().join([*pieces, text[end:]])
