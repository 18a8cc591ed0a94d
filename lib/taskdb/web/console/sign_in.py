"""Signing in, by the link that `serve` prints or with any token. The cookie holds a token, so it can be revoked."""

from fastapi import APIRouter, Request, Response
from starlette.responses import RedirectResponse

from taskdb.web.console.forms import AnyForm, Form
from taskdb.web.rendering import page
from taskdb.web.site import site_of

router = APIRouter()

_LABEL = "console sign-in"
_SECONDS = 30 * 86400


@router.get("/login")
def sign_in_by_link(request: Request, code: str | None = None) -> Response:
    site = site_of(request)
    if code is None:
        return page(request, "login", problem=None)
    if not site.is_sign_in_code(code):
        return page(request, "login", 403, problem="That link has expired, or the server has restarted since.")
    return _signed_in(request, site.admin.add_token("owner", label=_LABEL, expires_in=_SECONDS)["token"])


@router.post("/login")
def sign_in_by_token(request: Request, form: AnyForm) -> Response:
    token = form.get("token", "").strip()
    if site_of(request).admin.agent_of_token(token) is None:
        return page(request, "login", 403, problem="That token is unknown, expired or revoked.")
    return _signed_in(request, token)


@router.post("/logout")
def sign_out(request: Request, _form: Form) -> Response:
    site = site_of(request)
    # A pasted token may be in use elsewhere.
    if request.state.agent["label"] == _LABEL:
        site.admin.revoke_tokens(request.state.token)
    response = RedirectResponse("/login", 303)
    response.delete_cookie(site.cookie)
    return response


def _signed_in(request: Request, token: str) -> Response:
    site, response = site_of(request), RedirectResponse("/", 303)
    response.set_cookie(site.cookie, token, _SECONDS, httponly=True, secure=site.url.startswith("https:"))
    return response
