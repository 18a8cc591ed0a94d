"""Facts about a repository, which go into its briefs and prompts."""

from __future__ import annotations

from typing import TYPE_CHECKING, Unpack, cast

from taskdb.client.base import AgentCaller

if TYPE_CHECKING:
    from taskdb.types import Fact, Page, Paging, Remembered


class FactCalls(AgentCaller):
    def remember(self, text: str, repo: str | None = None) -> Remembered:
        """Keep a short fact for the briefs and prompts of a repository. The same fact again adds nothing."""
        return cast("Remembered", self._write("fact_add", {"text": text, "repo": repo}))

    def facts(self, repo: str | None = None, **paging: Unpack[Paging]) -> Page[Fact]:
        """List the facts about a repository, or all that you see. Held ones come first, then the newest."""
        return cast("Page[Fact]", self.call("fact_list", {"repo": repo, **paging}))

    def forget(self, fact_id: str) -> Fact:
        """Delete a fact, and return it."""
        return cast("Fact", self._write("fact_forget", {"id": fact_id}))
