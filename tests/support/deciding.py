"""Things that wait for the owner, and ways to look at their cards."""

from contextlib import contextmanager

from playwright.sync_api import expect

from tests.support.landing import WORK, Checker
from tests.support.orders import deliver, post


def asking(agent, title, options=("This", "That")):
    task = agent.add(title)["id"]
    agent.ask(task, f"About {title}?", options)
    return task


def failed(agent, title, **fields):
    task = agent.add(title, **fields)["id"]
    agent.claim(task, start=True)
    agent.fail(task, "It broke")
    return task


def in_review(poster, worker, title):
    deliver(worker, order := post(poster, title, max_attempts=5))
    return order


def propose(agent, diff, **more):
    """The next task with the tag gets this change, and waits for approval."""
    checker = Checker(agent, tags=["to-land"])
    checker.record(run=True, work=WORK, result={"summary": "did it"}, diff=diff, **more)
    checker.end("needs_approval")


def new_file(path, lines, blob="1"):
    head = f"diff --git a/{path} b/{path}\nnew file mode 100644\nindex {'0' * 40}..{blob * 40}\n--- /dev/null\n"
    return f"{head}+++ b/{path}\n@@ -0,0 +1,{len(lines)} @@\n" + "".join(f"+{line}\n" for line in lines)


def card(page, title):
    return page.locator(".decision", has=page.get_by_role("link", name=title, exact=True))


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def confirm(page, name):
    press(page.get_by_role("dialog"), name)


def open_live(page, address="/"):
    page.goto(address)
    expect(page.locator("#connection.live")).to_be_visible()


def middle_of(element):
    element.scroll_into_view_if_needed()
    box = element.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def tap(page, place):
    """At a place on the screen, whatever is there by now."""
    (page.touchscreen.tap if page.viewport_size["width"] < 500 else page.mouse.click)(*place)


@contextmanager
def within_a_moment(page):
    """A button that begins to settle does so until the end, however slow this machine is."""
    page.evaluate("""() => {
        const [usual, held] = [setTimeout, []];
        window.setTimeout = (then, delay) => delay === 700 ? void held.push(then) : usual(then, delay);
        window.endMoment = () => { window.setTimeout = usual; held.forEach((then) => then()); };
    }""")
    yield
    page.evaluate("endMoment()")
