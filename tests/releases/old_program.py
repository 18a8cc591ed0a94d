"""A program written against release 0.1.0, and run by it. `tests.support` is that release's too.

Arguments: a job, and as JSON the connection strings by name. Without those it uses the private cluster.
"""

import json
import sys

from taskdb import Admin, Client, Conflict, Worker
from taskdb.exchange import export_text, import_tasks
from taskdb.worker import Failure
from tests.support import showcase


def read(admin, clients):
    return {name: showcase.read_back(client) for name, client in clients.items()}


def fill(admin, clients):
    showcase.fill(admin, *clients.values())
    return read(admin, clients)


def work(admin, clients):
    ada = clients["ada"]
    ada.add_schema({"name": "square", "input_schema": {"type": "object"}, "output_schema": {"type": "object"}})
    ids = [ada.add(type="square", input={"n": n})["id"] for n in (2, 3, -1)]

    def square(job):
        job.progress(0.5, "halfway")
        if job.input["n"] < 0:
            raise Failure("negative", code="out_of_scope")
        return {"square": job.input["n"] ** 2}

    tally = Worker({"square": square}, client=ada, concurrency=2).run(until_empty=True)
    with open("plan.md", "w") as plan:
        plan.write("- [ ] Story\n  - [ ] Slice\n")
    imported = import_tasks(ada, "plan.md", project="plan")
    (story,) = ada.list(kind="story", project="plan")["items"]
    try:
        refusal = ada.done(story["id"])
    except Conflict as error:
        refusal = error.code
    return {
        "tally": {ending: count for ending, count in tally.items() if count},
        "outputs": [ada.attempts(task_id)["items"][0]["output"] for task_id in ids],
        "imported": imported["created"],
        "refusal": refusal,
        "exported": "Slice" in "".join(export_text(ada, "jsonl")),
    }


if __name__ == "__main__":
    dsns = json.loads(sys.argv[2]) if sys.argv[2:] else {}
    clients = {name: Client(name, dsn=dsns.get(name)) for name in showcase.PROFILES}
    job = {"read": read, "fill": fill, "work": work}[sys.argv[1]]
    print(json.dumps(job(Admin(dsn=dsns.get("admin")), clients)))
