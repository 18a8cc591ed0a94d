"""Growth with history: events, notes and messages, the caller's own and those that are hidden from it."""

from growth.cases import Case

CASES: list[Case] = []
