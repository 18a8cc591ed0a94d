"""What a search finds, where it says the match is, and what it keeps hidden."""

import pytest

from tests.support.commands import program

NOTE = "Traced to src/app.py: load_user_profile calls os.path.join on the OAuth token, "
NOTE += "which is not UI. 修复健康检查 --force"


def titles(page):
    return [task["content"] for task in page["items"]]


def test_any_part_of_a_note_is_found_and_quoted(ada):
    ada.note(ada.add("noted")["id"], NOTE)
    ada.add("unrelated build")
    parts = (
        "app.py",
        "src/app.py",
        "APP",
        "user_prof",
        "load_user_profile",
        "path.join",
        "auth",
        "which",
        "ui",
        "健康",
    )
    for words in (*parts, '"is not"', "--force"):
        (task,) = ada.search(words)["items"]
        assert (task["match"]["field"], task["match"]["text"].lower()) == ("note", words.strip('"').lower()), words
    assert ada.search("os.path")["items"][0]["match"]["before"].endswith("load_user_profile calls ")
    for words in ("tracing auth", "the auth", "nothing or auth", "auth -unrelated"):
        assert titles(ada.search(words)) == ["noted"], words
    for words in ("auth nothing", "auth -token", "app.pyc", "ppa", "\\", '"', "or", "'':*"):
        assert titles(ada.search(words)) == [], words


def test_a_large_import_is_found_alike_before_and_after_the_sweep_indexes_it(store, ada):
    entries = [{"key": str(n), "content": f"filler {n} of 100%"} for n in range(1000)]
    ada.call("task_import", {"tasks": [*entries, {"key": "n", "content": "noted", "notes": [{"text": NOTE}]}]})
    searches = ("user_prof", "AUTH tracing", "tracing auth -nothing", "健康", '"is not"', "ille 77", "0%", "u_er", "\\")
    searches += ("trace", "-filler", "nothing or calling", "src/app.py", "--force", "auth -token")

    def found():
        unread = store.sql("SELECT count(unread) FROM tasks_internal.search_documents")[0][0]
        return unread, [sorted(titles(ada.search(words, all=True))) for words in searches]

    unread, before = found()
    assert (unread, [len(each) for each in before]) == (1002, [1, 1, 1, 1, 1, 1, 1000, 0, 0, 1, 1, 1, 1, 1, 0])
    ada.call("store_sweep")
    assert found() == (0, before)


def test_whole_words_rank_before_parts_and_dont_hide_them(ada):
    ada.add("Auth is slow"), ada.add("Renew OAuth keys")
    assert titles(ada.search("auth")) == ["Auth is slow", "Renew OAuth keys"]


@pytest.mark.parametrize("filler", ["word " * 18_000, "🙂 " * 45_000, "x" * 5000], ids=["words", "wide", "unbroken"])
def test_the_end_of_a_long_note_is_found(ada, filler):
    ada.note(ada.add("long")["id"], filler + "lib/needle.py at last")
    assert ada.search("needle")["items"][0]["match"]["after"] == ".py at last"
    assert titles(ada.search("haystack")) == []


def test_a_short_id_finds_its_task_first_and_only_for_those_who_see_it(ada, bob):
    task = ada.add("by id", description="secretive")["id"]
    ada.add(f"see {task[:8]}")
    for words in (task[:8], task[:6].upper(), f"#{task[:8]}", task):
        first = ada.search(words)["items"][0]
        assert (first["id"], first["match"]["field"]) == (task, "id")
        assert bob.search(words)["total"] == 0
    assert (ada.search(task[:8])["total"], bob.search("cretiv")["total"]) == (2, 0)


def test_a_search_respects_filters(ada):
    first = ada.add("deploy api", repo="acme/api", tags=["ux"])["id"]
    ada.add("deploy twin", repo="zenith/api", depends_on=[first])
    ada.add("deploy done", status="completed"), ada.save_end()
    assert titles(ada.search("eplo", repo="ACME/api")) == titles(ada.search("eplo", tags=["ux"])) == ["deploy api"]
    assert titles(ada.search("eplo", blocked=True)) == ["deploy twin"]
    assert (
        titles(ada.search("eplo", status="completed")) == titles(ada.search("eplo", archived=True)) == ["deploy done"]
    )


def test_every_match_of_a_common_word_is_reached_once(ada):
    ada.plan([{"key": f"t{n}", "content": f"common {n}"} for n in range(560)])
    chatty = ada.add("chatty")["id"]
    for _ in range(30):
        ada.note(chatty, "common again")
    page = ada.search("common", limit=200)
    assert page["total_capped"]
    found = titles(page)
    while page["next"]:
        page = ada.search("common", limit=200, after=page["next"])
        found += titles(page)
    assert (len(set(found)), page["total"], page["total_capped"]) == (561, 561, False)
    assert found == titles(ada.search("common", all=True))


def test_the_command_quotes_a_match_that_the_row_doesnt_show(store, ada):
    ada.note(ada.add("noted")["id"], "see\x1b[31m src/app.py\nsoon")
    printed = program("search", "app.py", "--status", "open", AGENT_NAME="ada", TASKS_DSN=store.dsn("ada")).out
    assert "in a note: see" in printed
    assert "src/app.py soon" in printed
    assert "\x1b" not in printed
