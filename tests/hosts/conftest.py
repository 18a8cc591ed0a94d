import os
from pathlib import Path

import pytest


@pytest.fixture
def saved_settings(store):
    """As `init` leaves them, for programs that a host starts without this shell's variables."""
    home = Path(os.environ["TASKS_HOME"])
    home.mkdir()
    (home / "config.env").write_text(f'AGENT_NAME=ada\nTASKS_DSN="{store.dsn("ada")}"\n')
    return home
