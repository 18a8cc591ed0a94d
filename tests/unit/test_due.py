import time
from datetime import datetime

import pytest

from taskdb import Invalid
from taskdb.client.due import resolve_due

FRIDAY_NIGHT = datetime.fromisoformat("2027-01-01T23:30:00-05:00")


@pytest.fixture(autouse=True)
def five_hours_behind(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "EST5")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize(
    ("typed", "due"),
    [
        ("Tomorrow", "2027-01-02"),
        ("fri", "2027-01-08"),
        ("monday", "2027-01-04"),
        ("in 3 days", "2027-01-04"),
        ("+2w", "2027-01-15"),
        ("2h", "2027-01-02T01:30:00-05:00"),
        ("2027/2/3", "2027-02-03"),
        ("20270203", "2027-02-03"),
        ("Feb 3, 2027", "2027-02-03"),
        ("2027-02-03 17:00", "2027-02-03T17:00:00-05:00"),
        ("2027-02-03T17:00:00Z", "2027-02-03T12:00:00-05:00"),
        ("tomorrow 5pm", "2027-01-02T17:00:00-05:00"),
        ("monday at 9:30", "2027-01-04T09:30:00-05:00"),
        ("none", None),
    ],
)
def test_due_dates_are_in_the_callers_zone(typed, due):
    assert resolve_due(typed, FRIDAY_NIGHT) == due


@pytest.mark.parametrize("typed", ["01/02/2027", "soon", "2027-02-30", "99999999999d", "3"])
def test_an_unclear_date_is_refused(typed):
    with pytest.raises(Invalid):
        resolve_due(typed, FRIDAY_NIGHT)
