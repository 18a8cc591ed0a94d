"""The caps on a worker's run. Once one is reached no new agent run begins, and those under way finish."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from threading import Lock
from typing import Any, Literal

from taskdb.agents import Agent, Usage
from taskdb.errors import Invalid

Figure = Literal["cost", "tokens"]


def added(first: Mapping[str, Any] | None, second: Mapping[str, Any] | None) -> Usage:
    """A figure that neither has stays unknown."""
    total = dict(first or {})
    for key, value in (second or {}).items():
        are_numbers = all(type(each) in (int, float) for each in (value, total.get(key)))
        total[key] = round(total[key] + value, 9) if are_numbers else value
    return total


def figure_in(usage: Mapping[str, Any] | None, figure: Figure) -> float | None:
    keys = ("cost_usd",) if figure == "cost" else ("input_tokens", "output_tokens")
    known = [value for key in keys if type(value := (usage or {}).get(key)) in (int, float) and value is not None]
    return sum(known) if known else None


class Budget:
    def __init__(self, cost: float | None = None, tokens: int | None = None, until: datetime | None = None) -> None:
        self.usage: Usage = {}
        caps: dict[Figure, float | None] = {"cost": cost, "tokens": tokens}
        self._caps = {figure: cap for figure, cap in caps.items() if cap is not None}
        self._until = until
        self._lock = Lock()

    def check(self, agents: Sequence[Agent]) -> list[str]:
        """Refuses a cap that could never bind, and returns a warning for each agent that may slip past one."""
        for figure in self._caps:
            if agents and all(figure in agent.never_reports for agent in agents):
                raise Invalid(
                    f"--max-{figure} would never stop {agents[0].name}, which reports no {figure}",
                    f"Use --max-{'tokens' if figure == 'cost' else 'cost'} or --until instead.",
                )
        return [
            f"--max-{figure} counts only what is reported, and {agent.name} may report no {figure}."
            for figure in self._caps
            for agent in agents
            if figure not in agent.reports
        ]

    def spend(self, usage: Usage | None) -> None:
        with self._lock:
            self.usage = added(self.usage, usage)

    def blind_to(self, usage: Usage | None) -> list[Figure]:
        return [figure for figure in self._caps if figure_in(usage, figure) is None]

    def why_spent(self) -> str | None:
        if self._until and datetime.now().astimezone() >= self._until:
            return f"It reached --until {self._until:%H:%M}."
        for figure, cap in self._caps.items():
            if (spent := figure_in(self.usage, figure) or 0) >= cap:
                shown = f"${spent:,.2f}" if figure == "cost" else f"{spent:,.0f} tokens"
                return f"It reached --max-{figure} {cap:,.10g}, with {shown}."
        return None
