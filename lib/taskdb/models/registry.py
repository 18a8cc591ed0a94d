"""Finding model tasks. Loading one runs its code, so only a folder that the user has named is read."""

import importlib.util
import sys
import traceback
from hashlib import sha256
from pathlib import Path
from types import ModuleType

from taskdb.errors import Invalid, NotFound, TaskDBError
from taskdb.models.definition import Hooks, ModelTask, defined


class Registry:
    def __init__(self, folder: str | None) -> None:
        self._folder = Path(folder).expanduser().resolve() if folder else None
        if self._folder and not self._folder.is_dir():
            raise Invalid(f"{folder} is not a folder", "Name the one that holds your model tasks.")
        self._unread = sorted(self._folder.glob("[!_.]*.py")) if self._folder else []
        self._tasks: dict[str, ModelTask] = {}

    def add(self, task: ModelTask) -> None:
        self._tasks[task.name] = task

    def get(self, wanted: str) -> ModelTask:
        """By its name or its file's. The file of that name is read first, so another's fault doesn't get in the way."""
        self._unread.sort(key=lambda path: path.stem != wanted)
        while wanted not in self._tasks and self._unread:
            self._read(self._unread[0])
            del self._unread[0]
        if wanted not in self._tasks:
            from taskdb.models.review import REVIEW_ORDER

            self._tasks.setdefault(REVIEW_ORDER.name, REVIEW_ORDER)
        if wanted not in self._tasks:
            where = "" if self._folder else " Name your own tasks' folder with --tasks-dir or TASKS_MODEL_DIR."
            known = ", ".join(sorted({task.name for task in self._tasks.values()}))
            raise NotFound(f"TASK_NOT_FOUND: no model task is called {wanted[:64]}", f"There are: {known}.{where}")
        return self._tasks[wanted]

    def shared_hooks(self) -> tuple[list[Hooks], list[Hooks]]:
        """The `plugins` and the global `hooks` of the folder's _hooks.py."""
        if not (self._folder and (path := self._folder / "_hooks.py").is_file()):
            return [], []
        module = _load(path)
        return [Hooks.of(plugin) for plugin in getattr(module, "plugins", ())], [
            Hooks.of(getattr(module, "hooks", None))
        ]

    def _read(self, path: Path) -> None:
        found: list[ModelTask] = []
        token = defined.set(found)
        try:
            _load(path)
        finally:
            defined.reset(token)
        for task in found:
            self._tasks.setdefault(task.name, task)
        if len(found) == 1:
            self._tasks.setdefault(path.stem, found[0])


def _load(path: Path) -> ModuleType:
    # A name of its own, so that a file called json.py shadows nothing.
    name = f"taskdb_model_task_{sha256(bytes(path)).hexdigest()[:12]}"
    spec = importlib.util.spec_from_file_location(name, path)
    if spec is None or spec.loader is None:
        raise Invalid(f"{path} can't be loaded", "Check that it is a Python file.")
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except Exception as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
        place = f"{path}, line {lines[-1]}" if lines else str(path)
        if isinstance(error, TaskDBError):
            raise Invalid(f"{place}: {error.message}", error.hint) from None
        raise Invalid(f"{place}: {type(error).__name__}: {error}", "Correct the file.") from None
    return module
