from datetime import time

import pytest

from taskdb.notify.config import QuietHours


@pytest.mark.parametrize("text", ["22:00-07:00", "22-7", " 22.00 \u2013 7:00 ", "22:00 to 07:00"])
def test_quiet_hours_run_across_midnight(text):
    quiet = QuietHours.parse(text)
    assert [hour for hour in range(24) if quiet.covers(time(hour))] == [0, 1, 2, 3, 4, 5, 6, 22, 23]


def test_quiet_hours_within_a_day_end_before_their_last_minute():
    quiet = QuietHours.parse("12:30-13:00")
    assert [quiet.covers(time(*at)) for at in ((12, 29), (12, 30), (12, 59), (13, 0))] == [False, True, True, False]
