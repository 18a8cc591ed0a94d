"""Large graphs, written straight into the tables."""


def copies(store, task, count):
    """The ids of `task` and of enough copies of it to make `count`."""
    added = store.sql(
        "INSERT INTO tasks.tasks SELECT copy.* FROM tasks.tasks t, generate_series(2, %s::integer) n,"
        " jsonb_populate_record(t, jsonb_build_object('id', gen_random_uuid(), 'arrival', NULL,"
        " 'created_at', t.created_at + n * interval '1 microsecond')) copy WHERE t.id = %s RETURNING id::text",
        [count, task["id"]],
    )
    return [task["id"], *(id for (id,) in added)]


def wait(store, tasks, prerequisites):
    """Each task is blocked by the prerequisite in the same place."""
    edges = "INSERT INTO tasks.task_dependencies SELECT * FROM unnest(%s::uuid[], %s::uuid[])"
    store.sql(edges, [tasks, prerequisites])
    store.sql("UPDATE tasks.tasks SET blocked = true WHERE ARRAY[id, parent_id] && %s::uuid[]", [list(set(tasks))])
