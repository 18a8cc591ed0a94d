"""Connection strings. Parsed here, not by psycopg, so that the CLI can keep a password out of psql's
arguments without importing it. No error repeats any part of the string."""

import re

from taskdb.errors import Invalid

Params = dict[str, str]

_PAIR = r"\s*(\w+)\s*=\s*(?:'((?:[^'\\]|\\.)*)'|(?!')((?:[^\s\\]|\\.)*))\s*"


def parse_dsn(dsn: str) -> Params:
    """Both of libpq's forms: `host=… user=…` and `postgresql://…`."""
    params = _parse_uri(dsn) if dsn.startswith(("postgresql://", "postgres://")) else _parse_pairs(dsn)
    if params.get("port", "").strip("0123456789,") or not all(map(str.isidentifier, params)):
        raise _malformed()
    return params


def format_dsn(params: Params) -> str:
    return " ".join(f"{key}={_quoted(value)}" for key, value in params.items())


def _quoted(value: str) -> str:
    if value and value.isprintable() and not any(char in value for char in " '\\"):
        return value
    return "'" + value.replace("\\", "\\\\").replace("'", "\\'") + "'"


def _parse_pairs(dsn: str) -> Params:
    params = {}
    pair, position = re.compile(_PAIR, re.ASCII | re.DOTALL), 0
    while position < len(dsn):
        match = pair.match(dsn, position)
        if match is None:
            raise _malformed()
        value = match[2] or match[3] or ""
        params[match[1]] = re.sub(r"(?s)\\(.)", r"\1", value) if "\\" in value else value
        position = match.end()
    return params


def _parse_uri(dsn: str) -> Params:
    authority, slash, path = dsn.partition("://")[2].partition("/")
    credentials, _, authority = authority.rpartition("@")
    location, _, query = (authority + slash + path).partition("?")
    servers, _, database = location.partition("/")
    # An unescaped / in a password would otherwise turn the rest of it into a database name.
    if "@" in database:
        raise _malformed()
    user, _, password = credentials.partition(":")
    hosts, ports = zip(*map(_host_and_port, servers.split(",")), strict=True)
    parts = {
        "user": user,
        "password": password,
        "host": ",".join(hosts),
        "port": ",".join(ports),
        "dbname": database,
    }
    params = {key: _unescape(value) for key, value in parts.items() if value}
    for setting in filter(None, query.split("&")):
        key, equals, value = setting.partition("=")
        if not equals:
            raise _malformed()
        params[_unescape(key)] = _unescape(value)
    if params.get("ssl") == "true":
        del params["ssl"]
        params["sslmode"] = "require"
    return params


def _host_and_port(server: str) -> tuple[str, str]:
    host, _, port = server[1:].partition("]") if server.startswith("[") else server.partition(":")
    return host, port.removeprefix(":")


def _unescape(part: str) -> str:
    if "%" not in part:
        return part
    from urllib.parse import unquote

    return unquote(part)


def _malformed() -> Invalid:
    return Invalid(
        "TASKS_DSN is not a PostgreSQL connection string",
        'Write "host=HOST dbname=NAME user=ROLE password=SECRET", or postgresql://ROLE:SECRET@HOST/NAME '
        "with special characters percent-encoded.",
    )
