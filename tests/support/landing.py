"""A checking worker's calls, without git or an agent."""

WORK, CANDIDATE = "a" * 40, "b" * 40
SESSION = "worker-0123456789abcdef"


class Checker:
    """One claim."""

    def __init__(self, client, *, tags=None, **terms):
        self.client = client
        check = {"token": "secret", "branch": "night", **terms}
        (claim,) = client.claim_many(1, start=True, lease=60, session=SESSION, check=check, tags=tags)
        self.id, self.attempt = claim["id"], claim["attempt"]

    def call(self, function, **args):
        return self.client.call(function, {"id": self.id, "attempt": self.attempt, "token": "secret", **args})

    def record(self, **steps):
        return self.call("landing_record", **steps)

    def work(self):
        return self.record(run=True, work=WORK, result={"summary": "did it"}, diff="+a line\n")

    def end(self, outcome, **more):
        return self.call("landing_end", outcome=outcome, reason=f"because of {outcome}", **more)

    def check(self):
        proof = {"number": 1, "commit": CANDIDATE, "command": "pytest", "exit_code": 0, "output": "1 passed"}
        self.record(evidence=proof | {"output_sha256": "c" * 64}, judgment={"change": "d", "verdict": "yes"})

    def settle(self):
        return self.client.call("landing_settle", {"id": self.id, "commit": CANDIDATE})


def land(client, task_id):
    client.update(task_id, add_tags=["to-land"])
    checker = Checker(client, tags=["to-land"])
    checker.work(), checker.check(), checker.record(candidate=CANDIDATE), checker.settle()
    return task_id
