"""Commands for orders: their terms, bids and verdicts."""

from typing import Any

import click

from taskdb.cli import order_views, task_views
from taskdb.cli.options import attempt_option, client, json_option, no_notify_option, reason_option, task_argument
from taskdb.cli.output import show


@click.command()
@task_argument
@click.option("--projection", is_flag=True, help="Print its events as a MACP Task Mode session, in JSON.")
@json_option
def order(task_id: str, projection: bool, as_json: bool) -> None:
    """Show the terms of an order, with its bids and reviews.

    \b
    Example:
      task-db order 3f2a
    """
    if projection:
        show(vars(client().projection(task_id)), True, str)
    else:
        show(client().order(task_id), as_json, order_views.order)


@click.command()
@task_argument
@reason_option
@attempt_option
@no_notify_option
@json_option
def decline(task_id: str, as_json: bool, **options: Any) -> None:
    """Turn an order down, or back out of a reassignable one.

    \b
    Example:
      task-db decline 3f2a --reason "no capacity"
    """
    show(client().decline(task_id, **options), as_json, task_views.one_changed)


@click.command()
@task_argument
@click.option("--accept", is_flag=True, help="Complete it, pay its price, and issue a receipt.")
@click.option("--reject", is_flag=True, help="Fail it, and refund its price.")
@click.option("--retry", is_flag=True, help="With --reject: reopen it instead.")
@reason_option
@click.option("--attempt", type=int, metavar="N", help="Refuse if another attempt than this is in review.")
@no_notify_option
@json_option
def verdict(task_id: str, accept: bool, reject: bool, as_json: bool, **options: Any) -> None:
    """Accept or reject an order that is in review.

    \b
    Examples:
      task-db verdict 3f2a --accept
      task-db verdict 3f2a --reject --retry --reason "the tests fail"
    """
    if accept == reject or (accept and options["retry"]):
        raise click.UsageError("Give --accept, --reject, or --reject --retry.")
    show(client().verdict(task_id, accept, **options), as_json, task_views.one_changed)


@click.command()
@task_argument
@reason_option
@json_option
def suspend(task_id: str, reason: str | None, as_json: bool) -> None:
    """Hold up your order, and stop its deadline and lease.

    \b
    Example:
      task-db suspend 3f2a --reason "waiting for the budget"
    """
    show(client().suspend(task_id, reason), as_json, task_views.one_changed)


@click.command()
@task_argument
@reason_option
@json_option
def resume(task_id: str, reason: str | None, as_json: bool) -> None:
    """Let a suspended order go on, with the time that it had left.

    \b
    Example:
      task-db resume 3f2a
    """
    show(client().resume(task_id, reason), as_json, task_views.one_changed)


@click.command()
@task_argument
@click.argument("price")
@click.option("--note", help="Why you; only the poster reads it.")
@json_option
def bid(task_id: str, price: str, note: str | None, as_json: bool) -> None:
    """Offer to do an order for PRICE credits.

    \b
    Example:
      task-db bid 3f2a 80 --note "I wrote that module"
    """
    made = client().bid(task_id, price, note)
    show(made, as_json, lambda _: [f"Bid {made['id']}: {made['price']:,} for {made['task_id'][:8]}."])


@click.command()
@task_argument
@click.argument("bid_id", metavar="BID")
@click.option("--reason", required=True, help="Why this one; the receipt records it.")
@json_option
def choose(task_id: str, bid_id: str, reason: str, as_json: bool) -> None:
    """Give your order to a bidder. `task-db order ID` lists the bids.

    \b
    Example:
      task-db choose 3f2a 7 --reason "knows the module"
    """
    show(client().choose(task_id, bid_id, reason), as_json, task_views.one_changed)
