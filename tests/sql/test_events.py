from concurrent.futures import ThreadPoolExecutor
from itertools import islice

from taskdb import Client


def test_each_change_leaves_its_event(ada):
    first, task = ada.add("first")["id"], ada.add("task")["id"]
    ada.add_dependency(task, first)
    ada.remove_dependency(task, first)
    ada.update(task, status="in_progress", priority=1)
    ada.note(task, "note")
    ada.done(task, reason="shipped")
    ada.save_end()
    events = ada.events(task)["items"]
    assert [event["kind"] for event in events] == [
        *("created", "dependency_added", "dependency_removed", "edited", "status_changed", "noted"),
        *("status_changed", "archived"),
    ]
    assert (events[-2]["from_status"], events[-2]["to_status"], events[-2]["reason"]) == (
        *("in_progress", "completed", "shipped"),
    )


def test_all_events_come_newest_first_in_pages(ada):
    ids = [ada.add("task")["id"] for _ in range(3)]
    first = ada.events(limit=2)
    rest = ada.events(limit=2, after=first["next"])
    assert [event["task_id"] for event in first["items"] + rest["items"]] == ids[::-1]
    assert (first["total"], rest["total"], rest["next"]) == (3, 3, None)


def test_the_feed_doesnt_skip_an_event_that_commits_late(store, ada):
    slow = store.connect("ada")
    with slow.transaction():
        late = Client(connection=slow).add("late")["id"]
        early = ada.add("early")["id"]
        seen = ada.events(order="oldest")
    assert [event["task_id"] for event in seen["items"]] == [early]
    assert [event["task_id"] for event in ada.events(order="oldest", after=seen["head"])["items"]] == [late]


def test_followers_get_each_event_of_eight_writers_once(store, ada):
    def follow():
        return [event["task_id"] for event in islice(ada.follow_events(after="0", interval=0.005), 200)]

    with ThreadPoolExecutor(10) as pool:
        followers = [pool.submit(follow) for _ in range(2)]
        written = list(pool.map(lambda n: ada.add(str(n))["id"], range(200)))
    assert followers[0].result() == followers[1].result()
    assert sorted(followers[0].result()) == sorted(written)
