"""Files that commands upload and download."""

import mimetypes
import os
import sys

from taskdb.cli.output import count, show
from taskdb.client.artifacts import MAX_ARTIFACT_BYTES
from taskdb.errors import Invalid


def read_upload(path: str) -> tuple[bytes, str | None, str | None]:
    """The bytes, a title and a content type. One byte past the limit is read, for the client to refuse."""
    if path == "-":
        return sys.stdin.buffer.read(MAX_ARTIFACT_BYTES + 1), None, None
    try:
        with open(path, "rb") as file:
            content = file.read(MAX_ARTIFACT_BYTES + 1)
    except OSError as error:
        raise Invalid(f"can't read {path}: {error.strerror}", "Check the path and its permissions.") from None
    content_type, compression = mimetypes.guess_type(path)
    title = os.fsencode(os.path.basename(path)).decode(errors="replace")[-200:]
    return content, title, None if compression else content_type


def deliver(content: bytes, out: str | None, as_json: bool) -> None:
    """To a file, or else to standard output, which as JSON gets base64."""
    from taskdb.client.cids import bytes_cid

    about = {"cid": bytes_cid(content), "size": len(content)}
    if out and out != "-":
        try:
            with open(out, "wb") as file:
                file.write(content)
        except OSError as error:
            raise Invalid(f"can't write {out}: {error.strerror}", "Check the path and its permissions.") from None
        show(about | {"path": out}, as_json, lambda _: [f"Saved {count(len(content), 'byte')}; the hash matches."])
    elif as_json:
        from base64 import b64encode

        show(about | {"content_base64": b64encode(content).decode()}, True, str)
    elif sys.stdout.isatty():
        raise Invalid("the bytes would go to your terminal", "Add --out FILE, or pipe them into a program.")
    else:
        sys.stdout.buffer.write(content)
