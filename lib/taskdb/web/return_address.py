"""Where a browser goes once it has signed in: the page that it asked for, and never another site."""

import re
from urllib.parse import quote, urlencode, urlsplit

from starlette.requests import Request

# Browsers read //host and /\host as another site, and skip tabs and line breaks first. The length fits a cookie.
_OWN_PAGE = re.compile(r"/(?![/\\])(?!(?:login|logout|feed|pulse)\b)[!-\[\]-~]{0,1500}")


def own_page(address: str | None) -> str:
    return address if address and _OWN_PAGE.fullmatch(address) else "/"


def sign_in_address(request: Request) -> str:
    """A form can't be sent again by a redirect, so it returns to the page that it was on."""
    if request.method == "GET":
        path, query = quote(request.scope["path"]), request.scope["query_string"].decode("latin-1")
    else:
        try:
            _, _, path, query, _ = urlsplit(request.headers.get("referer", ""))
        except ValueError:
            path = query = ""
    wanted = own_page(f"{path}?{query}" if query else path)
    return "/login" if wanted == "/" else f"/login?{urlencode({'next': wanted}, safe='/')}"
