"""Random histories of two stories and their slices, against a model of the rules."""

import random

from tests.support.invariants import broken_rules

OPEN = ("pending", "in_progress")


class Model:
    def __init__(self, client, chance):
        self.client, self.chance = client, chance
        self.stories = {client.add("story", kind="story")["id"]: {"priority": 0, "paused": False} for _ in range(2)}
        self.slices = {}

    def step(self):
        story = self.chance.choice(list(self.stories))
        match self.chance.choice(["add", "rank", "pause", *["work"] * 5]):
            case "add":
                priority = self.chance.choice([0, 0, 1])
                added = self.client.add("slice", parent_id=story, priority=priority)
                self.slices[added["id"]] = {"story": story, "priority": priority, "status": "pending"}
            case "rank":
                self.stories[story]["priority"] = self.chance.randrange(4)
                self.client.update(story, priority=self.stories[story]["priority"])
            case "pause" if self.stories[story]["paused"] or self.expected(story) == "open":
                self.stories[story]["paused"] ^= True
                self.client.update(story, status="paused" if self.stories[story]["paused"] else "in_progress")
            case "work":
                if unfinished := [task for task, one in self.slices.items() if one["status"] in (*OPEN, "failed")]:
                    self.work(self.chance.choice(unfinished), story)

    def work(self, task, other_story):
        one, move = self.slices[task], self.chance.choice(["go", "go", "go", "cancel", "move", "fail"])
        if one["status"] == "failed":
            one["status"] = self.client.retry(task)["status"]
        elif move == "cancel":
            one["status"] = self.client.cancel(task)["status"]
        elif move == "move":
            one["story"] = self.client.update(task, parent_id=other_story)["parent_id"]
        elif one["status"] == "in_progress":
            one["status"] = (self.client.fail(task, "no") if move == "fail" else self.client.submit(task))["status"]
        elif not self.stories[one["story"]]["paused"]:
            one["status"] = self.client.claim(task)["status"]

    def expected(self, story):
        statuses = {one["status"] for one in self.slices.values() if one["story"] == story}
        if self.stories[story]["paused"] or not statuses or statuses - {"completed", "cancelled"}:
            return "open"
        return "completed" if "completed" in statuses else "cancelled"

    def ready(self):
        def rank(task):
            return -(self.slices[task]["priority"] or self.stories[self.slices[task]["story"]]["priority"])

        pending = [task for task, one in self.slices.items() if one["status"] == "pending"]
        return sorted((task for task in pending if not self.stories[self.slices[task]["story"]]["paused"]), key=rank)


def test_stories_and_the_ready_list_match_the_model(store, ada):
    seen = set()
    for seed in range(8):
        model = Model(ada, random.Random(seed))
        for _ in range(40):
            model.step()
            assert [task["id"] for task in ada.ready()["items"]] == model.ready(), seed
            stored = dict(store.sql("SELECT id::text, status FROM tasks.tasks WHERE kind = 'story'"))
            for story in model.stories:
                status = "open" if stored[story] in (*OPEN, "paused") else stored[story]
                assert status == model.expected(story), seed
                seen.add(stored[story])
        assert broken_rules(store.sql) == {}
        ada.update_many(list(model.stories), status="cancelled")
    assert seen == {"pending", "in_progress", "paused", "completed", "cancelled"}
