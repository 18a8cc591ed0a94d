"""Many tasks at once, written straight into the table."""


def insert_tasks(store, count, **columns):
    """`columns` are SQL expressions over the row number n."""
    columns = {
        "id": "gen_random_uuid()",
        "content": "'task ' || n",
        "status": "'pending'",
        "priority": "n % 4",
        "created_by": "'ada'",
        "created_at": "clock_timestamp()",
        "updated_at": "clock_timestamp()",
    } | columns
    store.sql(
        f"INSERT INTO tasks.tasks ({', '.join(columns)})"
        f" SELECT {', '.join(columns.values())} FROM generate_series(1, {count}) n"
    )
