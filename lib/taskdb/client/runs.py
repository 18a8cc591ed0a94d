"""Reading the record of model runs."""

from __future__ import annotations

from typing import TYPE_CHECKING, Unpack, cast

from taskdb.client.base import AgentCaller

if TYPE_CHECKING:
    from taskdb.owner_types import Run, RunFilters
    from taskdb.types import Page


class RecordCalls(AgentCaller):
    def runs(self, **filters: Unpack[RunFilters]) -> Page[Run]:
        """List your model runs, or for the owner everyone's, newest first."""
        return cast("Page[Run]", self.call("run_list", filters))

    def show_run(self, run_id: str) -> Run:
        """Show the record of one model run."""
        return cast("Run", self.call("run_show", {"id": run_id}))
