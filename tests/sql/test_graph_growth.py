"""How many rows a change to a large graph reads. The benchmark `growth` has the times."""

from taskdb import Client
from tests.support.graphs import copies, wait

SIZE = 400
FEW = SIZE // 2
_READ = """
    SELECT sum(pg_stat_get_xact_tuples_returned(oid))::integer FROM pg_class
    WHERE relnamespace = 'tasks'::regnamespace AND relkind IN ('r', 'i')"""


def rows_read(store, calls):
    store.sql("ANALYZE tasks.tasks, tasks.task_dependencies")
    connection, counts = store.connect("ada"), {}
    for name, call in calls.items():
        with connection.transaction(force_rollback=True):
            before = connection.execute(_READ).fetchone()[0]
            call(Client(connection=connection))
            counts[name] = connection.execute(_READ).fetchone()[0] - before
        assert counts[name] > 0
    return counts


def over(most, counts):
    return {name: count for name, count in counts.items() if count > most}


def test_joining_a_long_chain_anywhere_doesnt_walk_it(store, ada):
    story, loose = ada.add("story", kind="story")["id"], ada.add("loose")["id"]
    chain = copies(store, ada.add("step", parent_id=story), SIZE)
    wait(store, chain[1:], chain[:-1])
    calls = {
        "end": lambda client: client.add("next", depends_on=[chain[-1]]),
        "start": lambda client: client.add_dependency(chain[0], loose),
        "middle": lambda client: client.add_dependency(chain[SIZE // 2], loose),
        "slice": lambda client: client.add("next", parent_id=story, depends_on=[chain[-1]]),
        "move": lambda client: client.update(loose, parent_id=story),
        "after the story": lambda client: client.add("next", depends_on=[story]),
        "plan": lambda client: client.plan(
            [{"key": "a", "content": "next", "depends_on": [chain[-1]]}], story={"id": story}
        ),
    }
    assert over(FEW, rows_read(store, calls)) == {}


def test_a_story_pays_for_its_slices_and_its_prerequisites_but_not_for_each_pair(store, ada):
    one, other = (ada.add("story", kind="story")["id"] for _ in range(2))
    for story in (one, other):
        copies(store, ada.add("slice", parent_id=story), SIZE)
    gate = ada.add("gate")["id"]
    wait(store, [one] * SIZE, [gate, *copies(store, ada.add("done", status="completed"), SIZE - 1)])
    calls = {"dep add": lambda client: client.add_dependency(other, one), "free": lambda client: client.done(gate)}
    assert over(20 * SIZE, rows_read(store, calls)) == {}


def test_one_of_many_prerequisites_costs_neither_the_others_nor_the_slices(store, ada):
    story, loose = ada.add("story", kind="story")["id"], ada.add("loose")["id"]
    [piece, *_] = copies(store, ada.add("slice", parent_id=story, correlation_id="slice"), SIZE)
    ada.update(piece, correlation_id="one")
    many = copies(store, ada.add("prerequisite"), SIZE)
    wait(store, [story] * SIZE, many)
    calls = {
        "done": lambda client: client.done(many[0]),
        "list": lambda client: client.list(correlation_id="one"),
    }
    assert over(FEW, rows_read(store, calls)) == {}
    wait(store, [loose] * SIZE, many)
    assert over(FEW, rows_read(store, {"dep add": lambda client: client.add_dependency(loose, piece)})) == {}


def test_show_reads_no_more_for_twice_as_many_related_tasks(store, ada):
    first, last = ada.add("first")["id"], ada.add("last")["id"]
    calls = {
        "blocks": lambda client: client.call("task_show", {"id": first}),
        "depends on": lambda client: client.call("task_show", {"id": last}),
    }
    counts = []
    for _ in range(2):
        many = copies(store, ada.add("between"), 1100)
        wait(store, many + [last] * 1100, [first] * 1100 + many)
        store.sql("INSERT INTO tasks.task_links SELECT unnest(%s::uuid[]), %s, 'relates'", [many, first])
        counts.append(rows_read(store, calls))
    assert all(counts[1][name] < counts[0][name] * 1.1 for name in calls), counts
