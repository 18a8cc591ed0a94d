"""The typed Python API. Its methods are thin calls of the public SQL functions."""

from taskdb.client.admin import Admin
from taskdb.client.artifacts import ArtifactCalls
from taskdb.client.digest import DigestCalls
from taskdb.client.facts import FactCalls
from taskdb.client.ledger import AccountCalls
from taskdb.client.messages import MessageCalls
from taskdb.client.orders import OrderCalls
from taskdb.client.plans import PlanCalls
from taskdb.client.questions import QuestionCalls
from taskdb.client.redaction import RedactionCalls
from taskdb.client.results import ResultCalls
from taskdb.client.runs import RecordCalls
from taskdb.client.sessions import SessionCalls
from taskdb.client.sharing import SharingCalls

__all__ = ["Admin", "Client"]


class Client(
    PlanCalls,
    SessionCalls,
    ResultCalls,
    MessageCalls,
    ArtifactCalls,
    OrderCalls,
    AccountCalls,
    QuestionCalls,
    RecordCalls,
    RedactionCalls,
    FactCalls,
    SharingCalls,
    DigestCalls,
):
    """A task store, as one agent.

    >>> with Client("ada") as tasks:
    ...     task = tasks.add("Fix the build", priority="high")
    ...     tasks.start(task["id"])

    What is not given comes from the settings, as for the CLI. With `connection`, calls run inside
    that psycopg connection's transaction. A client is safe to share between threads.
    """
