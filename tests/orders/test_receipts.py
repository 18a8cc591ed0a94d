import copy
import json
import os
from hashlib import sha256
from pathlib import Path

import pytest
import rfc8785
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from taskdb import Admin, Forbidden, Invalid, NotFound
from taskdb.receipts import verify_receipt
from tests.support.orders import SAYS_OK, deliver, post


def keys(admin):
    return [key["public_key"] for key in admin.receipt_keys()]


@pytest.fixture
def tree(ada, bob, cy, admin, funded):
    """Accepts an order with two parts, and returns the three ids."""

    def make():
        bob.claim(parent := post(ada, "naïve 🙂", criteria=SAYS_OK, price=10, bond=5))
        parts = sorted(post(bob, assignee="cy", delegated_from=parent) for _ in range(2))
        bob.cancel(post(bob, assignee="cy", delegated_from=parent))
        for part in parts:
            deliver(cy, part)
            bob.verdict(part, True)
        bob.upload_artifact(parent, b"report", title="report.txt")
        bob.submit(parent, {"score": 0.5}, summary="ok")
        ada.verdict(parent, True, "good")
        admin.sweep()
        return parent, *parts

    return make


def altered(value):
    """Each copy of a JSON value that differs from it in one place."""
    if isinstance(value, dict | list):
        yield value | {"extra": 1} if isinstance(value, dict) else [*value, *(value[:1] or [1])]
        for place in value if isinstance(value, dict) else range(len(value)):
            without = copy.copy(value)
            del without[place]
            yield without
            for part in altered(value[place]):
                changed = copy.copy(value)
                changed[place] = part
                yield changed
    elif isinstance(value, str):
        yield from {value[:-1] + ("0" if value[-1] != "0" else "1"), value.upper(), value + " "} - {value}
    else:
        yield not value if isinstance(value, bool) else (value or 0) + 1
    if value is not None:
        yield None


def test_a_receipt_has_the_work_order_block_and_a_plain_ed25519_signature(tree, ada, bob, admin):
    parent, *parts = tree()
    receipt = ada.receipt(parent)

    def body(receipt):
        return rfc8785.dumps({key: value for key, value in receipt.items() if key != "signature"})

    public_key = Ed25519PublicKey.from_public_bytes(bytes.fromhex(keys(admin)[0]))
    public_key.verify(bytes.fromhex(receipt["signature"]["value"]), body(receipt))
    assert receipt["work_order"] == {
        "criteria_sha256": ada.order(parent)["criteria_sha256"],
        "checks": [{"id": 1, "ok": True}],
        "chose": {"how": "first_take"},
        "bond_nano": 5,
        "bond": "returned",
        "parent_task_id": None,
        "depth": 0,
        "children": [
            {"task_id": part, "receipt_sha256": sha256(body(bob.receipt(part))).hexdigest()} for part in parts
        ],
    }
    assert bob.receipt(parts[0])["work_order"]["parent_task_id"] == parent


def test_changing_any_field_of_a_chain_fails_verification(tree, ada, admin):
    chain, trusted = ada.receipt(tree()[0], chain=True), keys(admin)
    assert len(verify_receipt(chain, trusted)["children"]) == 2
    forgeries = list(altered(chain))
    assert len(forgeries) > 500
    for forgery in forgeries:
        with pytest.raises(Invalid):
            verify_receipt(forgery, trusted)


def test_swapping_a_child_for_another_genuine_receipt_fails_verification(tree, ada, admin):
    (parent, first, second), (_, stranger, _) = (ada.receipt(tree()[0], chain=True)["receipts"] for _ in range(2))
    for receipts in ([parent, first, stranger], [parent, first, second, stranger], [first, parent, second]):
        with pytest.raises(Invalid, match="chain"):
            verify_receipt({"receipts": receipts}, keys(admin))
    assert len(verify_receipt(parent, keys(admin))["not_included"]) == 2

    # Not even the key's holder can change a child that a parent has hashed.
    (path,) = Path(os.environ["TASKS_HOME"], "keys").iterdir()
    body = {key: value for key, value in second.items() if key != "signature"} | {"summary": "rewritten"}
    signature = serialization.load_pem_private_key(path.read_bytes(), None).sign(rfc8785.dumps(body)).hex()
    resigned = body | {"signature": second["signature"] | {"value": signature}}
    with pytest.raises(Invalid, match="is not the child"):
        verify_receipt({"receipts": [parent, first, resigned]}, keys(admin))


def test_a_part_that_is_accepted_after_its_parent_joins_the_chain(ada, bob, cy, admin):
    bob.claim(parent := post(ada))
    part = post(bob, assignee="cy", delegated_from=parent)
    bob.submit(parent)
    ada.verdict(parent, True)
    admin.sweep()
    assert verify_receipt(ada.receipt(parent, chain=True), keys(admin))["not_included"] == [part]
    deliver(cy, part)
    bob.verdict(part, True)
    admin.rotate_receipt_key()
    admin.sweep()
    assert verify_receipt(ada.receipt(parent, chain=True), keys(admin))["children"][0]["task_id"] == part


def test_old_receipts_outlive_a_rotation_and_prune(tree, ada, bob, cy, admin):
    parent, *_ = tree()
    chain, (old_key,) = ada.receipt(parent, chain=True), keys(admin)
    new_key = admin.rotate_receipt_key()["public_key"]
    for agent in (ada, bob):
        agent.save_end()
        assert agent.prune("0d")["pruned"]

    assert (ada.receipt(parent[:8], chain=True), keys(admin)) == (chain, [new_key, old_key])
    verify_receipt(chain, old_key)
    with pytest.raises(Invalid, match="didn't give"):
        verify_receipt(chain, new_key)
    verify_receipt(ada.receipt(tree()[0]), new_key)
    with pytest.raises(NotFound):
        cy.receipt(parent)


def test_only_the_holder_of_the_key_signs_and_the_database_never_has_it(ada, bob, admin, store, tmp_path):
    with pytest.raises(NotFound, match="no receipt key"):
        ada.receipt_keys()
    trusted = keys(admin)
    deliver(bob, order := post(ada))
    ada.verdict(order, True)
    with pytest.raises(Invalid, match="not signed"):
        verify_receipt(ada.receipt(order), trusted)
    for name, args in (("receipt_sign", {}), ("receipt_key_add", {"public_key": "0" * 64, "rotate": True})):
        with pytest.raises(Forbidden):
            ada.call(name, args)
    with Admin(dsn=store.admin_dsn, home=tmp_path / "another-host") as elsewhere:
        assert elsewhere.sweep()["unsigned_receipts"] == 1
    assert admin.sweep()["unsigned_receipts"] == 0
    verify_receipt(ada.receipt(order), trusted)

    (path,) = Path(os.environ["TASKS_HOME"], "keys").iterdir()
    secret = serialization.load_pem_private_key(path.read_bytes(), None).private_bytes_raw().hex()
    assert (path.stat().st_mode & 0o777, secret in json.dumps(store.snapshot())) == (0o600, False)


def test_a_bystander_gets_no_private_part_through_a_chain(ada, bob, cy, owner):
    for public in (False, True):
        bob.claim(parent := post(ada, scope="fleet"))
        deliver(owner, part := post(bob, assignee="owner", delegated_from=parent, public=public))
        bob.verdict(part, True)
        bob.submit(parent)
        ada.verdict(parent, True)
        assert len(ada.receipt(parent, chain=True)["receipts"]) == 2
        if public:
            assert len(cy.receipt(parent, chain=True)["receipts"]) == 2
        else:
            with pytest.raises(Forbidden, match="neither public"):
                cy.receipt(parent, chain=True)
