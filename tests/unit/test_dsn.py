import pytest
from hypothesis import given
from hypothesis import strategies as st
from psycopg.conninfo import conninfo_to_dict

from taskdb.db.dsn import format_dsn, parse_dsn


@pytest.mark.parametrize(
    "dsn",
    [
        "host=h  port = 5433 dbname='my db' password='it\\'s' user=a\\ b options=''",
        "postgresql://",
        "postgres://ada:p%40ss%2F@db.example.com:5433/tasks?sslmode=require&application_name=a%20b",
        "postgresql://ada:p?w@h/db",
        "postgresql://[::1]:5433,other/db",
        "postgresql://a,b/db",
        "postgresql://%2Frun%2Fpg/db",
        "postgresql:///db?host=/run/pg&password=x",
        "postgresql://h?ssl=true",
    ],
)
def test_a_dsn_means_what_it_means_to_libpq(dsn):
    assert parse_dsn(dsn) == conninfo_to_dict(dsn)


@given(st.text(st.characters(exclude_categories=["Cs"], min_codepoint=1)))
def test_any_value_survives_formatting(value):
    params = {"password": value, "dbname": "db"}
    assert parse_dsn(format_dsn(params)) == conninfo_to_dict(format_dsn(params)) == params
