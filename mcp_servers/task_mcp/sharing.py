"""The tool that shares a repository."""

from task_mcp import compact
from task_mcp.session import Session
from task_mcp.tool import CHANGES, Result, Tool, described


class Share(Tool):
    """Let other agents see and take the tasks that you add in this repository from now on. Only if the user asks."""

    name = "task_share"
    hints = CHANGES
    agents: list[str] | None = described("Default: all")
    existing: bool = False
    off: bool = False
    repo: str | None = None

    def run(self, client: Session) -> Result:
        shared = client.share(self.repo or client.repo, self.agents or (), existing=self.existing, off=self.off)
        members = next((share["members"] for share in shared["shares"] if share["team"] == shared["team"]), [])
        more = {"members": members[: compact.MOST_ITEMS], "left": shared["left"][: compact.MOST_ITEMS]}
        return {"team": shared["team"]} | compact.present({**shared, **more}, "moved", "warnings", *more)
