"""Signing in, by a link or with any token, and out. The cookie holds a session's token, so it can be revoked."""

import re
from typing import Annotated
from urllib.parse import quote, unquote

import segno
from fastapi import APIRouter, Query, Request, Response
from markupsafe import Markup
from starlette.responses import RedirectResponse

from taskdb.web.console.forms import AnyForm, Form
from taskdb.web.rendering import page
from taskdb.web.return_address import own_page
from taskdb.web.sign_in_links import SESSION_LABEL, new_link, open_link
from taskdb.web.site import Unauthorized, site_of

router = APIRouter()

_SESSION_SECONDS = 30 * 86400
_RETURN_SECONDS = 15 * 60
_PREVIEWER = re.compile(r"bot\b|preview|externalhit|whatsapp", re.IGNORECASE)


@router.get("/login")
def sign_in_by_link(
    request: Request, code: str | None = None, wanted: Annotated[str | None, Query(alias="next")] = None
) -> Response:
    if code is None:
        if wanted and request.state.agent:
            return RedirectResponse(own_page(wanted), 303)
        response = _form(request, wanted)
        # The link is opened from somewhere else, often in another tab, and has to find the way back too.
        if wanted and "text/html" in request.headers.get("accept", ""):
            _set_cookie(request, response, _return_cookie(request), quote(own_page(wanted), safe=""), _RETURN_SECONDS)
        return response
    # Nobody is behind such a request, so it gets no cookie. A person who is taken for one has a button to press.
    if _is_preview(request):
        return _form(request, wanted, code=code)
    return _open(request, code, wanted)


@router.post("/login")
def sign_in_by_form(request: Request, form: AnyForm) -> Response:
    admin, pasted = site_of(request).admin, form.get("token", "").strip()
    if "code=" in pasted:
        return _open(request, pasted.partition("code=")[2].partition("&")[0], form.get("next"))
    if admin.agent_of_token(pasted) is None:
        return _form(request, form.get("next"), "That token is unknown, expired or revoked.")
    # A session of its own, because the token may be in use elsewhere and has to outlast signing out.
    return _open(request, new_link(admin, made_by=pasted).code, form.get("next"))


@router.post("/logout")
def sign_out(request: Request, _form: Form) -> Response:
    site = site_of(request)
    # Release 0.1.0 put a pasted token itself in the cookie.
    if request.state.agent["label"] == SESSION_LABEL:
        site.admin.revoke_tokens(request.state.token)
    response = RedirectResponse("/login", 303)
    _set_cookie(request, response, site.cookie, "", 0)
    return response


@router.get("/phone")
def offer_a_link(request: Request) -> Response:
    if request.state.agent is None:
        raise Unauthorized
    return page(request, "phone", link=None, is_local=site_of(request).is_local)


@router.post("/phone")
def show_a_link(request: Request, _form: Form) -> Response:
    site = site_of(request)
    link = new_link(site.admin, made_by=request.state.token).at(site.url)
    picture = segno.make_qr(link).svg_inline(omitsize=True, light="#fff")
    return page(request, "phone", link=link, is_local=site.is_local, picture=Markup(picture))


def _is_preview(request: Request) -> bool:
    headers = request.headers
    return "sec-purpose" in headers or "purpose" in headers or bool(_PREVIEWER.search(headers.get("user-agent", "")))


def _form(request: Request, wanted: str | None, problem: str | None = None, code: str | None = None) -> Response:
    return page(
        request, "login", 403 if problem else 200, problem=problem, code=code, wanted=wanted and own_page(wanted)
    )


def _open(request: Request, code: str, wanted: str | None) -> Response:
    site = site_of(request)
    if (token := open_link(site.admin, code)) is None:
        return _form(request, wanted, "That link has expired, or its session was signed out or revoked.")
    remembered = unquote(request.cookies.get(_return_cookie(request), ""))
    response = RedirectResponse(own_page(wanted or remembered), 303)
    _set_cookie(request, response, site.cookie, token, _SESSION_SECONDS)
    if remembered:
        _set_cookie(request, response, _return_cookie(request), "", 0)
    return response


def _return_cookie(request: Request) -> str:
    return f"{site_of(request).cookie}_next"


def _set_cookie(request: Request, response: Response, name: str, value: str, seconds: int) -> None:
    # Lax, because a Strict cookie is not sent with a link from another app, such as Telegram's to a task.
    response.set_cookie(name, value, seconds, httponly=True, secure=site_of(request).is_secure, samesite="lax")
