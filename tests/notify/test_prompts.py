"""Questions and reviews in the chat, and the owner's presses and replies."""

from tests.support.commands import program
from tests.support.orders import SAYS_OK, deliver, post
from tests.support.store import wait_until

STRANGER = 7


def test_only_the_owners_first_press_answers_a_question(notify, telegram, ada):
    task = ada.add("Migrate")["id"]
    ada.ask(task, "Drop /etc/app/old.conf?", ["Yes", "No"])
    notify()
    assert "/etc/app" not in telegram.texts[0]

    telegram.press(1, "Yes", user=STRANGER)
    telegram.reply(1, "Yes", user=STRANGER)
    notify()
    assert ada.wait_for_answer(task, False)["open"]

    telegram.press(1, "No")
    telegram.press(1, "Yes")
    notify()
    assert (ada.wait_for_answer(task)["answer"], telegram.updates, len(telegram.edits)) == ("No", [], 1)
    assert "already answered" in telegram.acknowledged[-1]

    ada.ask(task, "And the table?", ["Yes"])
    notify()
    telegram.press(1, "Yes")
    telegram.reply(2, "Keep it")
    telegram.reply(2, "No, drop it")
    notify()
    assert [question["answer"] for question in ada.questions(task)["items"]] == ["No", "Keep it"]


def test_an_order_with_only_prose_criteria_is_called_unchecked(notify, telegram, ada, bob):
    deliver(bob, post(ada, criteria=["It reads well"]))
    notify()
    assert "It is unchecked" in telegram.texts[0]


def test_a_press_judges_only_the_submission_that_it_was_shown(notify, telegram, ada, bob):
    deliver(bob, order := post(ada, criteria=SAYS_OK), "no")
    notify()
    assert "0 passed, 1 failed" in telegram.texts[0]
    telegram.press(1, "Send back")
    notify()
    deliver(bob, order)

    telegram.press(1, "Accept")
    notify()
    assert ada.show(order)["status"] == "review"
    telegram.press(2, "Accept")
    telegram.press(2, "Reject")
    notify()
    assert (ada.show(order)["status"], ada.receipt(order)["accepted_by"]) == ("completed", "owner")


def test_in_a_group_nobody_counts_until_the_owner_is_named(notify, telegram, ada, monkeypatch):
    telegram.chats.add("-100")
    monkeypatch.setenv("TELEGRAM_CHAT_ID", "-100")
    ada.ask(first := ada.add("task")["id"], "🙂" * 2000, ["🙂" * 100])
    notify()
    assert "reply_markup" not in telegram.delivered[0]
    monkeypatch.setenv("TELEGRAM_OWNER_ID", "9")
    telegram.reply(1, "Theirs")
    telegram.reply(1, "Mine", user=9)
    notify()
    assert ada.wait_for_answer(first, False)["answer"] == "Mine"


def test_a_flood_of_reviews_is_a_digest_but_a_question_keeps_its_buttons(notify, telegram, ada, bob):
    for _ in range(15):
        deliver(bob, post(ada))
    ada.ask(ada.add("task")["id"], "Which?", ["A"])
    assert notify()["messages"] == 2
    assert ["reply_markup" in message for message in telegram.delivered] == [False, True]


def test_a_press_wakes_ask_wait_with_no_service_running(home, telegram):
    telegram.least_gap = 0
    task = program("add", "task", "--no-notify", "--json").json["id"]
    program("ask", task, "Which?", "--option", "This")
    wait_until(lambda: telegram.delivered)
    telegram.press(1, "This")
    assert program("ask", task, "--timeout", "20", "--json").json["answer"] == "This"


def test_options_that_read_the_same_get_no_buttons_and_a_stray_reply_is_told_so(notify, telegram, ada, bob):
    ada.ask(ada.add("task")["id"], "Which do I delete?", ["/srv/db/staging", "/srv/db/prod"])
    deliver(bob, post(ada))
    notify()
    assert ("reply_markup" in telegram.delivered[0], "in the console" in telegram.texts[0]) == (False, True)
    telegram.reply(2, "add tests first")
    notify()
    assert "was not used" in telegram.texts[-1]
