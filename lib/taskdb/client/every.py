"""A recurring task's interval. The client adds its time zone, which the database doesn't know."""

import re
from datetime import timedelta

from tzlocal import get_localzone_name


def with_local_zone(every: object) -> object:
    """The store drops the zone again where it makes no difference, as for "2h"."""
    if isinstance(every, timedelta) and not every % timedelta(days=1):
        every = f"{every.days} days"
    if not isinstance(every, str) or not every.strip() or re.search(r"(?i)\sin\s", every):
        return every
    return f"{every} in {get_localzone_name() or 'UTC'}"
