"""Showing a task that blocks many."""

from tests.support.graphs import copies, wait


def test_show_says_that_a_list_is_cut_and_all_gives_the_rest(cli, store, ada):
    first = ada.add("first")["id"]
    wait(store, copies(store, ada.add("later"), 1001), [first] * 1001)
    assert "Needed by (200 of over 1,000; --all shows every one)" in cli("show", first).out
    cut = cli("show", first, "--json")
    assert len(cut.json["blocks"]) == 200
    assert cut.err == 'warning: "blocks" has only 200 of over 1,000 tasks. Use --all for every one.\n'
    whole = cli("show", first, "--all", "--json")
    assert (len(whole.json["blocks"]), whole.err) == (1001, "")
