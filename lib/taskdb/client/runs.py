"""Reading the record of model runs, and of finished work."""

from __future__ import annotations

from typing import TYPE_CHECKING, Unpack, cast

from taskdb.client.base import AgentCaller

if TYPE_CHECKING:
    from taskdb.owner_types import Activity, Run, RunFilters
    from taskdb.types import Page


class RecordCalls(AgentCaller):
    def runs(self, **filters: Unpack[RunFilters]) -> Page[Run]:
        """List your model runs, or for the owner everyone's, newest first."""
        return cast("Page[Run]", self.call("run_list", filters))

    def show_run(self, run_id: str) -> Run:
        """Show the record of one model run."""
        return cast("Run", self.call("run_show", {"id": run_id}))

    def activity(self, days: int = 14) -> Page[Activity]:
        """Count the completed and the failed tasks that you see, by hour and agent."""
        return cast("Page[Activity]", self.call("task_activity", {"days": days}))
