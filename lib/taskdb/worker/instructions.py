"""The end of a prompt: how this agent reaches the store. In a sandbox its shell can't, but its MCP server can."""

from taskdb.agents import Agent
from taskdb.worker.job import Job


def how_to_finish(job: Job, agent: Agent) -> str:
    option, answer = "--summary TEXT", "a summary"
    if job.task["type"]:
        option, answer = "--output JSON", "the output as one JSON object"
    elif job.task["terms"]:
        option, answer = "--summary TEXT [--output JSON]", 'the output as one JSON object that has a "summary"'
    if agent.store_access == "mcp":
        hand_in = f"Call the MCP tool task_submit, with {_arguments(job)}. If you can't, end your answer with {answer}."
    else:
        held = f"{job.id} --attempt {job.attempt}"
        hand_in = (
            f"Run `task-db submit {held} {option}`, which tells you if anything is wrong with the result. "
            f"If you can't run commands, end your answer with {answer}.\n"
            f"To hand in a file, first run `task-db artifacts upload {held} FILE`."
        )
    return f"## When you have finished\n\n{hand_in}\n{other_ways_out(job, agent)}"


def other_ways_out(job: Job, agent: Agent) -> str:
    if agent.store_access == "mcp":
        ask = f"call the MCP tool task_ask, with {_arguments(job)}"
        fail = 'call task_submit with the outcome "failed", and say why in its summary'
        reach = "Use those tools, and not a `task-db` command, which may not work here.\n"
    else:
        held = f"{job.id} --attempt {job.attempt}"
        ask, fail, reach = f"run `task-db ask {held} QUESTION`", f"run `task-db fail {held} --reason TEXT`", ""
    return (
        f"If only the owner can decide something, {ask}, and end your turn. You'll be run again with the answer.\n"
        f"If the task can't be done, {fail}.\n{_how_to_remember(job, agent)}{reach}"
    )


def _how_to_remember(job: Job, agent: Agent) -> str:
    if job.task["untrusted"]:
        return ""
    how = "call the MCP tool task_remember" if agent.store_access == "mcp" else "run `task-db remember TEXT`"
    return (
        f"If you learnt something lasting about this repository that its files don't say, {how} "
        "before you finish. Keep it to one sentence, with no secrets.\n"
    )


def _arguments(job: Job) -> str:
    return f"task_id {job.id} and attempt {job.attempt}"
