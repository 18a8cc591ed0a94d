"""Reading a form that one of our own pages sent."""

import secrets
from typing import Annotated
from urllib.parse import parse_qsl

from fastapi import Depends, Request

from taskdb.errors import Forbidden
from taskdb.web.rendering import form_key
from taskdb.web.site import Unauthorized


async def _fields(request: Request) -> dict[str, str]:
    text = (await request.body()).decode(errors="replace")
    return {name: value.replace("\r\n", "\n") for name, value in parse_qsl(text)}


AnyForm = Annotated[dict[str, str], Depends(_fields)]


def _own_fields(request: Request, fields: AnyForm) -> dict[str, str]:
    if request.state.agent is None:
        raise Unauthorized
    if not secrets.compare_digest(fields.get("key", "").encode(), form_key(request).encode()):
        raise Forbidden("that form is not from this sign-in", "Reload the page, and send it again.")
    return fields


Form = Annotated[dict[str, str], Depends(_own_fields)]
