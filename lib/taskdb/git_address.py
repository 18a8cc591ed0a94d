"""From a git remote's address to the path that names its repository, whichever way it is reached."""

import re
from collections.abc import Iterable

_PATH_CHARACTERS = frozenset("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._~+-")


def split(address: str) -> tuple[str | None, str]:
    """The host, or None for a folder, and the path. The user, password, port and query are dropped."""
    scheme, found, rest = address.partition("://")
    if found and scheme.lower() == "file":
        return None, _unquoted(rest[rest.find("/") :])
    if found:
        # Up to the last @, because a carelessly pasted password may hold a slash.
        host, _, path = rest.rpartition("@")[2].partition("?")[0].partition("#")[0].partition("/")
        return host.partition(":")[0].lower(), _unquoted(path)
    host, found, _ = address.partition(":")
    if not found or "/" in host:
        return None, address
    rest = address.rpartition("@")[2]
    host, _, path = rest.partition("]:" if "]:" in rest else ":")
    return host.lower(), _unquoted(path)


def expanded(address: str, rewrites: Iterable[tuple[str, str]]) -> str:
    """After `insteadOf`, whose longest match wins. A rewrite that only leads to a mirror is not followed."""
    matches = [(short, base) for short, base in rewrites if address.startswith(short)]
    if not matches:
        return address
    short, base = max(matches, key=lambda match: len(match[0]))
    rewritten = base + address.removeprefix(short)
    (host, path), (new_host, new_path) = split(address), split(rewritten)
    path = path.strip("/")
    is_complete = "." in (host or "") and "/" in path
    return address if is_complete and (new_host is None or new_path.rstrip("/").endswith(f"/{path}")) else rewritten


def repo_path(address: str) -> str | None:
    """Such as "acme/api", or "/api" if it has one part. Only the last part, which is shown, keeps its capitals."""
    host, path = split(address)
    parts = [part for part in path.split("/") if part not in ("", ".", "..", "~", ".git", ".bare")]
    if host is not None:
        parts = _without_routing(host, parts, is_web=address.lower().startswith("http"))
    if not parts:
        return None
    name = parts[-1][:-4] if parts[-1].lower().endswith(".git") and parts[-1][:-4].strip(".") else parts[-1]
    return "/".join(_quoted(part.lower()) for part in parts[:-1]) + "/" + _quoted(name)


def _without_routing(host: str, parts: list[str], is_web: bool) -> list[str]:
    """Azure DevOps and Bitbucket Server put words in one protocol's path that the other's lacks."""
    words = [part.lower() for part in parts]
    if "_git" in words[:-1]:
        above = parts[: words.index("_git")]
        if host.endswith(".visualstudio.com"):
            above = [host.partition(".")[0], *above[words[0] == "defaultcollection" :]]
        # The project may be left out if the repository has its name.
        return [*above, *parts[-1:] * (len(above) == 1), parts[-1]]
    if is_web:
        return parts[1:] if len(parts) == 3 and words[0] == "scm" else parts
    return parts[1:] if len(parts) == 4 and words[0] == "v3" else parts


def _unquoted(path: str) -> str:
    if "%" not in path:
        return path
    from urllib.parse import unquote

    return unquote(path)


def _quoted(part: str) -> str:
    if _PATH_CHARACTERS.issuperset(part):
        return part
    from urllib.parse import quote

    return quote(re.sub(r"[^\0-\x7f]+", lambda letters: letters[0].lower(), part), safe="+", errors="replace")
