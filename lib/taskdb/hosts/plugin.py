"""What the hooks and the server do differently when the plugin starts them, with no `init` or `setup` before."""

import getpass
from contextlib import suppress

from taskdb.base.settings import Settings, profile_name
from taskdb.db.private import home
from taskdb.errors import TaskDBError
from taskdb.hosts import known, registered


def setup_has_the_hook(host: str, hook: str) -> bool:
    """Then the plugin's own does nothing, since the entry of `setup` may name another agent or store."""
    with suppress(TaskDBError):
        return any(each.name == hook for each in registered.hooks_in_settings(known.locate(host)))
    return False


def setup_has_the_server(host: str) -> bool:
    with suppress(TaskDBError):
        return registered.server_in_settings(known.locate(host)) is not None
    return False


def name_a_new_user() -> None:
    """Saves the login name as `init` would, so that every host and the user's shell are one agent.

    On a shared server the administrator gives out the names, so none is guessed there.
    """
    with suppress(TaskDBError):
        settings = Settings()
        if not (settings.from_environment("HERMES_PROFILE") or settings.get("AGENT_NAME") or settings.dsn):
            with home.usable(settings.home):
                settings.save({"AGENT_NAME": _login_name()})


def _login_name() -> str:
    with suppress(TaskDBError, KeyError, OSError):
        # The store keeps that name for the human.
        if (name := profile_name(getpass.getuser())) != "owner":
            return name
    return "agent"
