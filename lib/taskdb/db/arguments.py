"""Encoding a call's one JSON argument."""

import json
from collections.abc import Mapping

from taskdb.errors import Invalid, TooLarge
from taskdb.repo_name import RepoName


def encode(args: Mapping[str, object]) -> str:
    try:
        document = json.dumps(_with_whole_repos(args), ensure_ascii=False, allow_nan=False, default=_as_text)
        if "\\u0000" in document or not _is_unicode(document):
            _refuse_unstorable(args, "")
    except RecursionError:
        raise TooLarge("the input nests too deeply", "Flatten it.") from None
    except (TypeError, ValueError) as error:
        raise Invalid(f"the input is not JSON: {error}", "Pass text, numbers, lists and dicts.") from None
    return document


def _with_whole_repos(args: Mapping[str, object]) -> Mapping[str, object]:
    for key in ("repo", "default_repo"):
        if isinstance(repo := args.get(key), RepoName):
            args = {**args, key: repo.whole}
    if isinstance(checkout := args.get("checkout"), Mapping):
        args = {**args, "checkout": _with_whole_repos(checkout)}
    return args


def _as_text(value: object) -> str:
    # Loaded late, so that a command's first call doesn't wait for them.
    from datetime import date, timedelta
    from uuid import UUID

    if isinstance(value, UUID | date):
        return str(value)
    if isinstance(value, timedelta):
        return f"{value.total_seconds():f} seconds"
    raise TypeError(f"can't send a {type(value).__name__}")


def _is_unicode(text: str) -> bool:
    try:
        text.encode()
    except UnicodeEncodeError:
        return False
    return True


def _refuse_unstorable(value: object, path: str) -> None:
    """PostgreSQL would refuse these too, but couldn't say which field holds them."""
    if isinstance(value, Mapping):
        for key, item in value.items():
            _refuse_unstorable(key, f"a key in {path or 'the input'}")
            _refuse_unstorable(item, f"{path}.{key}" if path else str(key))
    elif isinstance(value, list | tuple):
        for index, item in enumerate(value):
            _refuse_unstorable(item, f"{path}[{index}]")
    elif isinstance(value, str) and "\0" in value:
        raise Invalid(f"{path} holds a NUL byte, which can't be stored", "Remove it; binary data is not text.")
    elif isinstance(value, str) and not _is_unicode(value):
        raise Invalid(
            f"{path} holds a lone surrogate or bytes that are not valid UTF-8",
            "Convert the text to UTF-8, and don't cut it in the middle of a character.",
        )
