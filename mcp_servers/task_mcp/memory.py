"""The tool for a repository's facts."""

from task_mcp import compact
from task_mcp.session import Session
from task_mcp.tool import DELETES, Result, Tool, described
from taskdb import Invalid

_MOST_LISTED = 40


class Remember(Tool):
    """Keep a short, lasting fact about this repository for later sessions. With no text, list them."""

    name = "task_remember"
    hints = DELETES
    text: str | None = None
    forget: str | None = described("A fact's id")
    repo: str | None = None

    def run(self, client: Session) -> Result:
        if self.text and self.forget:
            raise Invalid("text and forget don't go together", "Make one call for each.")
        if self.forget:
            return {"forgot": compact.fact(client.forget(self.forget))}
        if self.text:
            fact = client.remember(self.text, self.repo or client.repo)
            return compact.fact(fact) | compact.present(fact, "viewers", "existed", "warnings")
        page = client.facts(self.repo or client.repo, all=True)
        # What is held reaches no agent, and a result must fit in the agent's context.
        told = [fact for fact in page["items"] if not fact["held"]]
        counts = {"total": len(told), "held": page["total"] - len(told)}
        return {"items": [compact.fact(fact) for fact in told[:_MOST_LISTED]], **counts}
