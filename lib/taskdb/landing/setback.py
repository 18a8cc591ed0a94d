"""An attempt that ends short of completion."""


class Setback(Exception):
    """`outcome` is a row of landing_outcomes in outcomes.sql. `reason` goes to the next prompt, or to the owner."""

    def __init__(self, outcome: str, reason: str, *, ran: bool = True) -> None:
        super().__init__(reason)
        self.outcome, self.reason, self.ran = outcome, reason, ran


class Stopped(Exception):
    """The job or the worker was stopped while it waited."""
