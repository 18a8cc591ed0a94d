"""Agents at work while clients and the server are killed, connections hang and replies are lost."""

import sys
from pathlib import Path

# The relay and the store's invariants are those of the tests.
sys.path.append(str(Path(__file__).parents[2]))
