"""Commands for credits."""

from typing import Any

import click

from taskdb.cli import order_views
from taskdb.cli.options import admin, client, given, json_option, key_option, paging_options
from taskdb.cli.output import show

name_argument = click.argument("name", required=False)


@click.group()
def ledger() -> None:
    """Grant credits, and read the books. Credits are not money.

    On a shared server, all but your own balance and history needs the owner's TASKS_DSN.

    \b
    Examples:
      task-db ledger grant ada 1000
      task-db ledger balance
    """


@ledger.command()
@click.argument("name")
@click.argument("amount")
@click.option("--reason", help="Kept with the transfer.")
@key_option
@json_option
def grant(name: str, amount: str, reason: str | None, idempotency_key: str | None, as_json: bool) -> None:
    """Issue new credits to an agent."""
    show(admin().grant(name, amount, reason, idempotency_key=idempotency_key), as_json, order_views.account)


@ledger.command()
@name_argument
@json_option
def balance(name: str | None, as_json: bool) -> None:
    """Show your credits, or another agent's."""
    show((admin() if name else client()).balance(name), as_json, order_views.account)


@ledger.command()
@name_argument
@paging_options
@json_option
def history(name: str | None, as_json: bool, **paging: Any) -> None:
    """List your transfers, or another agent's, newest first."""
    show((admin() if name else client()).transfers(name, **given(paging)), as_json, order_views.history)


@ledger.command()
@json_option
def report(as_json: bool) -> int:
    """Sum up every account. Exits 1 if the books don't balance."""
    books = admin().ledger_report()
    show(books, as_json, order_views.report)
    return 0 if books["balanced"] else 1
