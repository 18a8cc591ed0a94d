import time
from datetime import datetime

import pytest

from taskdb import Invalid
from taskdb.client.due import resolve_deadline, resolve_due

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
        ("31 Jan 2027 17:00", "2027-01-31T17:00:00-05:00"),
        ("Sun, 31 Jan 2027 17:00:00 GMT+1", "2027-01-31T11:00:00-05:00"),
        ("January 31st, 2027 at 5pm", "2027-01-31T17:00:00-05:00"),
        ("31.01.2027", "2027-01-31"),
        ("1.2.2027", "2027-02-01"),
        ("1/31/2027", "2027-01-31"),
        ("2027.2.3", "2027-02-03"),
        ("next monday", "2027-01-04"),
        ("Next Friday 17:00", "2027-01-08T17:00:00-05:00"),
        ("in 2 days at 12am", "2027-01-03T00:00:00-05:00"),
        ("in 45 minutes", "2027-01-02T00:15:00-05:00"),
        ("none", None),
    ],
)
def test_due_dates_are_in_the_callers_zone(typed, due):
    assert resolve_due(typed, FRIDAY_NIGHT) == due


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("01/02/2027", "the day from the month"),
        ("01 02 2027", "the day from the month"),
        ("1/2/3", "the day from the month"),
        ("01/02 2027 17:00", "the day from the month"),
        ("27-01-31", "can't tell the year"),
        ("31 Jan", "lacks"),
        ("2027-01-31 17:00 CST", "CST may be a different zone"),
        ("tomorrow 25pm", "no day has that time"),
        ("tomorrow 13am", "no day has that time"),
        ("friday 9:75", "no day has that time"),
        ("2027-01-31 25pm", "not a date"),
        ("tomorrow 5pm 6pm", "not a date"),
        ("2027-13-01", "not a date"),
        ("2027-02-30", "not a date"),
        ("soon", "not a date"),
        ("99999999999d", "not a date"),
        ("3", "20270131"),
        ("270131", "20270131"),
        ("x" * 100_000, "too long"),
    ],
    ids=lambda text: text[:30],
)
def test_an_unclear_date_is_refused_with_its_cause(typed, cause):
    with pytest.raises(Invalid, match=cause):
        resolve_due(typed, FRIDAY_NIGHT)


@pytest.mark.parametrize(
    ("typed", "deadline"),
    [
        ("20270131", "2027-01-31T23:59:59-05:00"),
        ("1801414800", "2027-01-31T12:00:00-05:00"),
        ("31 Jan 2027 17:00", "2027-01-31T17:00:00-05:00"),
        ("3600", "3600"),
        ("31536000", "31536000"),
        ("in 2h", "2h"),
        (90, 90),
    ],
)
def test_a_deadline_is_a_date_or_else_a_duration(typed, deadline):
    assert resolve_deadline(typed) == deadline


def test_a_mistyped_deadline_is_not_taken_for_seconds():
    with pytest.raises(Invalid):
        resolve_deadline("20270231")
