import pytest

from taskdb.base.retry_after import seconds_to_wait

NOW = "Sun, 06 Nov 1994 08:49:00 GMT"


@pytest.mark.parametrize(
    ("header", "seconds"),
    [
        ("7", 7),
        (" 0.25 ", 0.25),
        ("Sun, 06 Nov 1994 08:49:37 GMT", 37),
        ("Sunday, 06-Nov-94 08:49:37 GMT", 37),
        ("Sun Nov  6 08:49:37 1994", 37),
        ("Sun, 06 Nov 1994 08:00:00 GMT", 0),
        *((junk, None) for junk in ("", "soon", "-1", "nan", "inf", "²", "Sun, 99 Nov 1994 08:49:37 GMT")),
    ],
)
def test_retry_after_is_seconds_or_a_date_on_the_servers_clock(header, seconds):
    assert seconds_to_wait({"retry-after": header, "date": NOW}) == seconds
