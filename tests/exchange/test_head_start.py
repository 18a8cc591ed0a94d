"""Batches that are sent before the file is read to its end must leave no trace of that."""

import random
from operator import itemgetter

import pytest

from taskdb import Invalid
from taskdb.exchange import head_start, staging


def issue(name, parent=None, after=(), **fields):
    links = [{"depends_on_id": other, "type": "blocks"} for other in after]
    links += [{"depends_on_id": parent, "type": "parent-child"}] * bool(parent)
    return {"id": name, "title": name, "status": "open", "issue_type": "task", "dependencies": links} | fields


def plain(count):
    return [issue(f"plain-{number}") for number in range(count)]


def backward_tangle(seed):
    """Each names only earlier ones, so batches are guessed, and many of the guesses are wrong."""
    dice, issues = random.Random(seed), plain(6)
    for number in range(40):
        near = [each["id"] for each in issues[-dice.choice([2, 2, 6]) :]]
        status = dice.choice(["open", "open", "closed", "in_progress", "deferred", "tombstone"])
        parent, after = dice.choice([*near, *[None] * 8]), dice.sample(near, dice.randrange(2))
        issues.append(issue(f"t-{number}", parent, after, status=status, labels=["not a name"] * (number % 2)))
    return issues


@pytest.fixture
def guesses(monkeypatch):
    """How many batches each import sent early, and how many of those it kept."""
    counts, keep = [], head_start._keep_right_guesses

    def counting(connection, guessed, ordered):
        kept, unsent = keep(connection, guessed, ordered)
        counts.append((len(guessed), len(kept)))
        return kept, unsent

    monkeypatch.setattr(head_start, "_keep_right_guesses", counting)
    # How far the reader gets while the store is busy would otherwise depend on the machine.
    monkeypatch.setattr(head_start, "_READ_AT_A_TIME", 0)
    return counts


@pytest.fixture
def compared(bring, stored, ada, bob, guesses, monkeypatch):
    """Imports for ada in small batches and for bob in one. Returns ada's guesses, if both end with the same."""

    def outcome(issues, client):
        report, tasks = bring(issues, client), stored(client)
        titles = {task["id"]: title for title, task in tasks.items()}
        ready = [task["content"] for task in client.call("task_ready", {"limit": 100})["items"]]
        for task in tasks.values():
            task["parent_id"] = titles.get(task["parent_id"])
            task["depends_on"] = sorted(map(titles.get, task["depends_on"]))
            task["notes"] = [note["text"] for note in task["notes"]]
        kept = itemgetter("content", "status", "kind", "tags", "metadata", "parent_id", "depends_on", "notes")
        return report, ready, list(map(kept, tasks.values()))

    def compare(issues):
        at_once = outcome(issues, bob)
        monkeypatch.setattr(staging, "BATCH_TASKS", 5)
        assert outcome(issues, ada) == at_once
        return guesses[-1]

    return compare


def test_a_file_in_order_is_sent_while_it_is_read(compared):
    stories = [issue(f"{n}.{part}", part and f"{n}.0", [f"{n - 1}.1"] * (n > 0)) for n in range(6) for part in range(3)]
    assert compared(stories) == (5, 5)


@pytest.mark.parametrize(
    "last", [issue("late slice", "plain-7"), issue("plain-7", title="newer", updated_at="2030-01-01")]
)
def test_a_last_line_that_changes_an_early_task_takes_back_its_batch_and_the_later_ones(compared, last):
    assert compared([*plain(18), last]) == (3, 1)


def test_nothing_is_sent_early_from_a_task_that_names_a_later_one(compared):
    assert compared([*plain(6), issue("early", after=["late"]), *plain(20)[6:], issue("late")]) == (1, 1)


@pytest.mark.parametrize("seed", range(4))
def test_wrong_guesses_leave_no_trace(compared, seed):
    assert compared(backward_tangle(seed))[0] > 1


def test_a_bad_last_line_takes_back_what_was_sent(bring, store, guesses, monkeypatch):
    monkeypatch.setattr(staging, "BATCH_TASKS", 2)
    before = store.snapshot()
    with pytest.raises(Invalid, match="line 10: not valid JSON"):
        bring("".join(f'{{"content": "t{number}"}}\n' for number in range(9)) + "{oops\n", file_format="jsonl")
    assert store.snapshot() == before


def test_a_refused_guess_is_no_error_if_a_later_line_replaces_its_task(bring, stored, guesses, monkeypatch):
    monkeypatch.setattr(staging, "BATCH_TASKS", 1)
    issues = [issue("a", due_at="01/02/2027"), *plain(3), issue("a", updated_at="2030-01-01")]
    assert bring(issues)["created"] == 4
    assert stored()["a"]["due"] is None


def test_a_slice_without_a_priority_has_its_storys_in_any_batch(bring, ada, monkeypatch):
    monkeypatch.setattr(staging, "BATCH_TASKS", 2)
    bring([issue("story", priority=0), issue("a", "story"), issue("b", "story"), issue("own", "story", priority=2)])
    ready = ada.call("task_ready")["items"]
    assert {task["content"]: task["effective_priority"] for task in ready} == {"a": 3, "b": 3, "own": 1}
