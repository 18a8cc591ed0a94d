"""Making stored text safe to print: it can't move the cursor, reorder a line or fake a row."""

_BREAKS = "\n\r\x0b\x0c\x85\u2028\u2029"
# C0 and C1 controls, and the characters that override the direction of text.
_UNSAFE = (*range(0x20), *range(0x7F, 0xA0), *range(0x2028, 0x202F), *range(0x2066, 0x206A))
# One character for one, so a length limit that held before still holds.
_ONE_LINE = dict.fromkeys(_UNSAFE, "\ufffd") | dict.fromkeys(map(ord, _BREAKS), "↵") | {ord("\t"): " "}
_DEFUSED = {code: "\ufffd" for code in _UNSAFE if chr(code) not in "\n\r\t"}
_OUR_MARKS = set("…│├└↵\ufffd")
_JSON_ESCAPES = {code: f"\\u{code:04x}" for code in _UNSAFE if code >= 0x7F}


def one_line(text: str) -> str:
    return text if text.isprintable() else text.replace("\r\n", "\n").translate(_ONE_LINE)


def lines(text: str) -> list[str]:
    return [one_line(line.expandtabs(4)) for line in text.replace("\r\n", "\n").rstrip("\n").split("\n")]


def defused(text: str) -> str:
    """For a page, where line breaks and tabs do no harm."""
    return text if text.isprintable() else text.translate(_DEFUSED)


def safe_json(document: str) -> str:
    """Escape what `json.dumps(ensure_ascii=False)` lets through."""
    return document if document.isprintable() else document.translate(_JSON_ESCAPES)


def width(text: str) -> int:
    """How many terminal cells a line takes."""
    if text.isascii() or _is_narrow(text):
        return len(text)
    # Loaded late, because it adds a third to a command's start-up.
    import wcwidth

    return wcwidth.width(text)


def wrap(line: str, cells: int) -> list[str]:
    """Loading wcwidth is put off here too."""
    if _is_narrow(line):
        import textwrap

        return textwrap.wrap(line, cells)
    import wcwidth

    return wcwidth.wrap(line, cells)


def _is_narrow(text: str) -> bool:
    """Latin letters and our own marks take one cell each. The combining accents begin at U+0300."""
    return text.isprintable() and max(set(text) - _OUR_MARKS, default="") < "\u0300"


def clip(text: str, cells: int) -> str:
    # No character takes more than two cells, so a short text needs no measuring.
    if len(text) * 2 <= cells or (len(text) <= cells * 4 and width(text) <= cells):
        return text
    text = text[: cells - 1]
    while width(text) >= cells:
        text = text[:-1]
    return text + "…"
