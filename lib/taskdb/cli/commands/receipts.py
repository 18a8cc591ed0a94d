"""Commands that export and check receipts."""

import os
import re
import sys

import click

from taskdb.base.terminal_text import safe_json
from taskdb.base.textfile import read_json, read_text
from taskdb.cli import order_views
from taskdb.cli.options import admin, client, json_option, task_argument
from taskdb.cli.output import json_text, show, warn
from taskdb.client.receipts import is_signed


@click.command()
@task_argument
@click.option("--chain", is_flag=True, help="With the receipts of every order that was delegated from it.")
@json_option
def receipt(task_id: str, chain: bool, as_json: bool) -> None:
    """Print the signed receipt of an accepted order, as JSON.

    \b
    Example:
      task-db receipt 3f2a --chain > receipt.json
    """
    from taskdb.receipts import canonical

    document = client().receipt(task_id, chain=chain)
    print(json_text(document) if sys.stdout.isatty() else safe_json(canonical(document).decode()))
    if not is_signed(document):
        warn("It is not signed yet. The owner's sweep does that, on the host that has the key; see `task-db doctor`.")


@click.command("receipt-key")
@click.option("--all", "every", is_flag=True, help="The retired keys too, one a line.")
@click.option("--rotate", is_flag=True, help="Retire the key, and make a new one on this host.")
@json_option
def receipt_key(every: bool, rotate: bool, as_json: bool) -> None:
    """Print the public key that checks this store's receipts.

    \b
    Example:
      task-db receipt-key --all > keys.txt
    """
    store = admin()
    if rotate:
        store.rotate_receipt_key()
    keys = store.receipt_keys()
    result = {"items": keys, "total": len(keys), "total_capped": False, "next": None} if every else keys[0]
    show(result, as_json, lambda _: [key["public_key"] for key in (keys if every else keys[:1])])


@click.command("verify-receipt")
@click.argument("file", type=click.Path(readable=False, allow_dash=True))
@click.option("--key", "keys", required=True, multiple=True, help="A public key, or a file of them. Repeatable.")
@json_option
def verify_receipt(file: str, keys: tuple[str, ...], as_json: bool) -> None:
    """Check a receipt or a chain, and draw it. It needs no database.

    \b
    Example:
      task-db verify-receipt receipt.json --key keys.txt
    """
    from taskdb.receipts import verify_receipt as verify

    tree = verify(read_json(file, unique_keys=True), [key for given in keys for key in _keys_in(given)])
    show({"valid": True, **tree}, as_json, lambda _: [*order_views.chain(tree), "Every signature and link holds."])


def _keys_in(given: str) -> list[str]:
    text = read_text(given.removeprefix("@")) if given.startswith("@") or os.path.isfile(given) else given
    return re.findall(r"\b[0-9a-fA-F]{64}\b", text) or [text]
