"""Reading a task that blocks many."""

from tests.support.graphs import copies, wait


def test_show_counts_what_it_leaves_out_and_pages_through_it(call, store, ada):
    first = call("task_add", content="First")["id"]
    many = copies(store, ada.add("later"), 230)
    wait(store, many, [first] * 230)
    assert call("task_show", task_id=first)["blocks"][20:] == [
        {"not_shown": 210, "read_with": "task_show related=blocks"}
    ]
    read, page = [], {"next_offset": 0}
    while "next_offset" in page:
        page = call("task_show", task_id=first, related="blocks", offset=page["next_offset"])
        read += [other["id"] for other in page["blocks"]]
    assert (sorted(read), page["total"]) == (sorted(many), 230)
