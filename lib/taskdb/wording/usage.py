"""What agents' runs cost, in words. A figure that nobody reported is left out, since unknown is not zero."""

from collections.abc import Mapping
from typing import Any


def usage_text(usage: Mapping[str, Any] | None, brief: bool = False) -> str:
    """With `brief`, only the cost, or else the tokens."""
    known = {key: value for key, value in (usage or {}).items() if type(value) in (int, float)}
    cost = [f"${known['cost_usd']:,.2f}"] if "cost_usd" in known else []
    counts = [known[key] for key in ("input_tokens", "output_tokens") if key in known]
    tokens = [f"{sum(counts):,.0f} {'tok' if brief else 'tokens'}"] if counts else []
    return ", ".join([*cost, *tokens][: 1 if brief else 2])
