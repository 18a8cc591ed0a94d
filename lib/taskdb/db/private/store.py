"""The private cluster on the hot path: one small file says how to reach it. The rest loads on demand."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

from taskdb.base.logs import SERVER_LOG_BYTES, trim_log
from taskdb.base.settings import Settings
from taskdb.db.private.layout import ADMINISTRATOR, Layout
from taskdb.db.schema_files import client_version

if TYPE_CHECKING:
    from taskdb.db.private.cluster import Cluster


class PrivateStore:
    is_private = True

    def __init__(self, settings: Settings) -> None:
        self.layout = Layout(settings.home)
        self._settings = settings
        self._state: dict[str, Any] = {}

    def cluster(self) -> Cluster:
        from taskdb.db.private.cluster import Cluster

        return Cluster(self.layout, self._settings.get("TASKS_POSTGRES"))

    def address(self, profile: str | None) -> dict[str, str]:
        return self.layout.address(self._role(profile))

    def connection_params(self, profile: str | None) -> dict[str, str]:
        # The server may run for months, and not everybody has a sweep.
        trim_log(self.layout.log, SERVER_LOG_BYTES)
        return self.layout.connection_params(self._role(profile), self._current_state(profile)["account"])

    def psql(self) -> str | None:
        path = os.path.join(self._current_state(None)["programs"], "psql")
        return path if os.path.exists(path) else None

    def is_set_up(self) -> bool:
        """Whether the cluster exists and has this client's schema. It may not be running."""
        if not self._state and (state := self.layout.read_state()).get("schema_version", 0) >= client_version():
            self._state = state
        return bool(self._state)

    def recover(self, profile: str | None) -> bool:
        """Create, start and migrate the cluster, and add the profile, as far as any of that is needed."""
        self._state = self.cluster().prepare(profile)
        return True

    def _role(self, profile: str | None) -> str:
        prefix = self._current_state(profile)["role_prefix"]
        return f"{prefix}p_{profile}" if profile else ADMINISTRATOR

    def _current_state(self, profile: str | None) -> dict[str, Any]:
        if not self.is_set_up():
            self._state = self.cluster().prepare(profile)
        return self._state
