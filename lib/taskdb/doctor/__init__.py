"""The health check. Each finding that is not ok names its fix."""

from taskdb.doctor.examination import examine, examine_served
from taskdb.doctor.finding import Finding

__all__ = ["Finding", "examine", "examine_served"]
