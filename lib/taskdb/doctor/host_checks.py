"""Whether each agent host that task-db is registered with would get its tools and its brief, here in this folder.

These start programs, so only the `doctor` command runs them, and never the console.
"""

import os
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from taskdb.base.settings import Settings, profile_name
from taskdb.doctor import host_starts
from taskdb.doctor.finding import Finding, Level
from taskdb.doctor.host_starts import Broken
from taskdb.errors import TaskDBError
from taskdb.git_repo import checkout_folder
from taskdb.hosts import entries, known, registered, trust
from taskdb.hosts.entries import Identity
from taskdb.hosts.registered import Hook, Registration

Problem = tuple[Level, str]


class _HomeNotPassed(Broken):
    """The entry doesn't name the store, and its host doesn't pass the variable on."""


def examine_hosts() -> list[Finding]:
    folder = Path.cwd()
    findings: list[Finding] = []
    found: list[Registration] = []
    for name in known.NAMES:
        for find in _searches(name, folder):
            try:
                found += filter(None, [find()])
            except TaskDBError as error:
                findings.append(Finding.from_error(f"host_{name}", "warn", error))
    findings += _inactive_hermes_profile()
    with ThreadPoolExecutor(2) as pool:
        for more in pool.map(partial(_findings, others=found, folder=folder), found):
            findings += more
    return sorted(dict.fromkeys(findings), key=lambda finding: finding.name)


def _searches(name: str, folder: Path) -> Iterator[Callable[[], Registration | None]]:
    def in_settings(project: Path | None) -> Registration | None:
        host = known.locate(name, project)
        try:
            return registered.in_settings(host)
        except TaskDBError:
            # A file that we can't read is none of our business, unless we are in it.
            if any(map(_mentions_us, (host.servers_file, host.hooks_file))):
                raise
            return None

    def in_plugin() -> Registration | None:
        with suppress(TaskDBError):
            return registered.in_plugin(known.locate(name), folder)
        return None

    yield partial(in_settings, None)
    top = Path(checkout_folder(str(folder)) or folder)
    # In the home folder, a project's files are the user's own.
    if name != "hermes":
        yield from (partial(in_settings, up) for up in dict.fromkeys((folder, top)) if up != Path.home().resolve())
    yield in_plugin


def _mentions_us(path: Path) -> bool:
    with suppress(OSError):
        return path.is_file() and any(word in path.read_bytes() for word in (b"task-mcp", b"hook session-start"))
    return False


def _inactive_hermes_profile() -> Iterator[Finding]:
    with suppress(TaskDBError):
        active, default = known.locate("hermes"), known.hermes_at(known.hermes_home())
        if registered.in_settings(default) and not registered.in_settings(active):
            message = f"Set up for the default profile, but {active.folder.name} is active. Run: task-db setup hermes"
            yield Finding("host_hermes", "warn", message)


def _findings(registration: Registration, others: list[Registration], folder: Path) -> list[Finding]:
    host = registration.host
    label = {"user": "Your settings", "project": "This project", "plugin": "The plugin"}[registration.scope]
    worked: list[str] = []
    problems: list[Problem] = []
    try:
        problems += _mismatches(registration)
        users = next((each for each in others if each.scope == "user" and each.host.name == host.name), None)
        if registration.plugin_root and users:
            problems.append(("ok", "It stands aside for the entries in your settings."))
            registration = _beside(registration, users)
        problems += _starts(registration, host.project or folder, worked)
        problems += [("warn", step) for step in trust.still_needed(registration, folder)]
    except TaskDBError as error:
        problems.append(("warn", f"{error.message}. {error.hint}"))
    if worked:
        problems.insert(0, ("ok", f"{' and '.join(worked)}."))
    return [Finding(f"host_{host.name}", level, f"{label}: {text}") for level, text in problems]


def _beside(plugin: Registration, users: Registration) -> Registration:
    """What is left for the plugin to do."""
    taken = [hook.name for hook in users.hooks]
    hooks = [hook for hook in plugin.hooks if hook.name not in taken]
    return replace(plugin, server=None if users.server else plugin.server, hooks=hooks)


def _starts(registration: Registration, folder: Path, worked: list[str]) -> Iterator[Problem]:
    """Adds what works to `worked`."""
    host, server, hooks = registration.host, registration.server, registration.hooks
    fix = _fix(registration)

    if server and not _may_start_server(registration, server):
        yield "warn", f"The server in {host.servers_file} was not started, as it is not what `setup` writes. {fix}"
    elif server:
        try:
            yield from _other_store(host_starts.servers_environment(registration, folder), "The server")
            worked.append(f"The server starts with {host_starts.start_server(registration, folder)} tools")
        except Broken as error:
            yield "fail", f"The server {str(error).rstrip('.')}. {_fix(registration, error)}"

    agents = []
    for hook in hooks:
        if not _may_start_hook(registration, hook):
            where = f"The {hook.name} hook in {host.hooks_file}"
            yield "warn", f"{where} was not started, as it is not what `setup` writes."
            continue
        home = (entries.hook_options(hook.command) or {}).get("--home")
        environment = host_starts.hooks_environment(registration) | ({"TASKS_HOME": home} if home else {})
        try:
            # The server's finding has said if it is another store. Here it matters only that none gets created.
            list(_other_store(environment, "The hook"))
            agents.append(host_starts.start_hook(registration, hook, folder))
        except Broken as error:
            yield "fail", f"The {hook.name} hook {str(error).rstrip('.')}. {_fix(registration, error)}"
    if agents and len(agents) == len(hooks):
        worked.append(f"{'the' if worked else 'The'} hooks act as {' and '.join(dict.fromkeys(agents))}")


def _fix(registration: Registration, error: Broken | None = None) -> str:
    if registration.plugin_root:
        return "If that names no fix, install the plugin again."
    if registration.host.project and isinstance(error, _HomeNotPassed):
        # Only portable entries leave the store out, and `setup --project` would keep them portable.
        setup = f"task-db setup {registration.host.name}"
        return f"Portable files can't name it. To use your own settings instead: {setup} --project --remove && {setup}"
    return f"To rewrite it: task-db setup {registration.host.name}{' --project' if registration.host.project else ''}"


def _may_start_server(registration: Registration, server: Mapping[str, object]) -> bool:
    host = registration.host
    if host.project:
        variables = registered.table(server, host.environment_key)
        earlier = {host.environment_key: {"HERMES_PROFILE": ""}} if "HERMES_PROFILE" in variables else {}
        identities = _own_identities(variables.get("AGENT_NAME"))
        return any(server == entries.server_entry(host, identity, earlier) for identity in identities)
    # The user's own may have more arguments, but none that would run code from this folder.
    program, *arguments = entries.server_words(server)
    is_ours = os.path.basename(program) == "task-mcp" or arguments[:3] == ["-P", "-m", "task_mcp"]
    loads_code = any(word.startswith(("--model-tasks", "--tasks-dir")) for word in arguments)
    return bool(registration.plugin_root) or (is_ours and _is_outside_the_project(program) and not loads_code)


def _may_start_hook(registration: Registration, hook: Hook) -> bool:
    host, options = registration.host, entries.hook_options(hook.command)
    if registration.plugin_root or options is None:
        return bool(registration.plugin_root)
    if host.project:
        identities = _own_identities(options.get("--agent"))
        return any(hook.command == entries.hook_command(host, hook.name, identity) for identity in identities)
    return _is_outside_the_project(hook.command.split()[0].strip("'\""))


def _is_outside_the_project(program: str) -> bool:
    return os.path.isabs(program) or os.sep not in program


def _own_identities(name: object) -> Iterator[Identity | None]:
    """What `setup` could have written here. Never another TASKS_HOME, whose files name programs to run."""
    yield None
    with suppress(TaskDBError):
        yield Identity(profile_name(str(name)), Settings().home)


def _other_store(environment: Mapping[str, str], what: str) -> Iterator[Problem]:
    """Raises where starting the entry would create an empty store."""
    ours = Settings()
    if environment.get("TASKS_DSN"):
        return
    if "TASKS_HOME" not in environment and ours.from_environment("TASKS_HOME"):
        raise _HomeNotPassed("doesn't get this shell's TASKS_HOME, so it would use another store")
    theirs = Settings(TASKS_HOME=environment.get("TASKS_HOME"))
    if theirs.home == ours.home:
        if ours.dsn and not ours.from_files("TASKS_DSN"):
            raise Broken("doesn't get this shell's TASKS_DSN. Save that with `task-db init --agent NAME`")
    elif not os.path.isdir(theirs.home):
        raise Broken(f"names a store that is not there: {theirs.home}")
    else:
        yield "warn", f"{what} uses the store of {theirs.home}, and this shell that of {ours.home}."


def _mismatches(registration: Registration) -> Iterator[Problem]:
    """Entries that start, and still don't do their job in this host."""
    host, server, fix = registration.host, registration.server, _fix(registration)
    if registration.plugin_root:
        if not server:
            yield "fail", f"It is enabled, but {registration.plugin_root} doesn't hold it. Install it again."
        return
    if not server:
        yield "warn", f"There is no server, so the agent has no tools. {fix}"
    elif server.get("enabled") is False or server.get("disabled"):
        yield "warn", f"The server is turned off in {host.servers_file}."
    elif host.name == "codex" and not _is_required(registration):
        yield "warn", "The server is not required, so Codex usually starts without its tools. Run: task-db setup codex"
    elif host.server_arguments and not any(word.startswith("--host") for word in entries.server_words(server)):
        why = {"cursor": "doesn't know which repository is open", "hermes": "gets blocked after three refusals"}
        yield "warn", f"The server {why[host.name]}. {fix}"
    if not any(hook.name == "session-start" for hook in registration.hooks):
        yield "warn", f"There is no start hook, so no brief arrives. {fix}"
    for hook in registration.hooks:
        timeout = hook.entry.get("timeout")
        if host.name == "codex" and hook.name == "session-end" and isinstance(timeout, int) and timeout > 3:
            yield "warn", f"Codex allows the end hook 3 seconds, and warns about its {timeout} in each session. {fix}"


def _is_required(registration: Registration) -> bool:
    """Codex lays a project's entry over the user's, key by key."""
    users = registered.server_in_settings(known.locate("codex")) or {}
    return bool({**users, **(registration.server or {})}.get("required"))
