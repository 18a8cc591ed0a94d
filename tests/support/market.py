"""An agent that does random things to orders. As a program: PROFILE DSN SEED."""

import random
import sys

from taskdb import Client, Conflict, Forbidden, LeaseLost, NotFound
from tests.support.orders import SAYS_OK

AGENTS = ("ada", "bob", "cy")


def act(client, chance):
    """Returns what it did, or None if the store refused."""
    me = client.whoami()["profile"]

    def post(**more):
        price = chance.choice([0, 4, 10, 30, 80])
        terms = {"price": price, "bond": chance.randint(0, price // 2), "deadline": chance.choice([None, "30h"])}
        flags = {name: chance.random() < 0.3 for name in ("bids", "reassignable")}
        client.add("order", participants=AGENTS, criteria=SAYS_OK, **terms, **flags, **more)

    def choose(order):
        for bid in client.order(order)["offers"][:1]:
            client.choose(order, bid["id"], "cheapest")

    calls = {
        "post": lambda _: post(),
        "delegate": lambda order: post(delegated_from=order),
        "bid": lambda order: client.bid(order, chance.randint(1, 40)),
        "choose": choose,
        "submit": lambda order: client.submit(order, summary=chance.choice(["ok", "no"])),
        "fail": lambda order: client.fail(order, retryable=chance.random() < 0.5),
        "verdict": lambda order: client.verdict(
            order, accept := chance.random() < 0.5, retry=not accept and chance.random() < 0.5
        ),
    }
    likely = {
        ("pending", True): ["choose", "choose", "choose", "cancel", "suspend"],
        ("pending", False): ["claim"] * 6 + ["bid", "bid", "decline"],
        ("in_progress", True): ["cancel", "suspend", "post", "post"],
        ("in_progress", False): ["submit"] * 5 + ["fail", "release", "delegate", "delegate", "decline"],
        ("review", True): ["verdict"] * 5 + ["suspend"],
        ("review", False): ["verdict", "submit"],
    }
    orders = client.list(status="open")["items"]
    name, order = "post", None
    if len(orders) > chance.randrange(6):
        urgent = [o for o in orders if o["holder"] == me or (o["status"], o["created_by"]) == ("review", me)]
        order = chance.choice(urgent if urgent and chance.random() < 0.7 else orders)
        name = "resume" if order["suspended"] else chance.choice(likely[order["status"], order["created_by"] == me])
    try:
        (calls.get(name) or getattr(client, name))(order and order["id"])
    except (Conflict, Forbidden, LeaseLost, NotFound):
        return None
    return name


if __name__ == "__main__":
    with Client(sys.argv[1], dsn=sys.argv[2]) as agent:
        dice = random.Random(sys.argv[3])
        for _ in range(150):
            act(agent, dice)
