"""Tools for reaching the human. Every agent gets these."""

from threading import Event

from task_mcp import compact
from task_mcp.session import Session
from task_mcp.tool import CHANGES, READS, Choices, Result, Tool, described


class Ask(Tool):
    """Ask the owner about a task. It is blocked until the answer, which task_brief then shows.

    With no question, it reads the latest one's answer."""

    name = "task_ask"
    hints = CHANGES
    task_id: str
    question: str | None = None
    options: Choices | None = described("Up to 8 answers to offer")
    wait: int | None = described("Seconds to wait for the answer", ge=0, le=50)
    attempt: int | None = None

    def run_until(self, abandoned: Event, client: Session) -> Result:
        if self.question:
            client.ask(self.task_id, self.question, self.options or (), attempt=self.attempt)
        asked = client.wait_for_answer(self.task_id, self.wait or 0, give_up=abandoned)
        return {"open": asked["open"]} | compact.present(asked, "question", "answer")


class Link(Tool):
    """The address of a task's page in the owner's console."""

    name = "task_link"
    hints = READS
    task_id: str

    def run(self, client: Session) -> Result:
        return {"url": client.show(self.task_id)["url"]}


TOOLS: list[type[Tool]] = [Ask, Link]
