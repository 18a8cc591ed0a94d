#!/usr/bin/env python3
"""Creates or upgrades the schema. The same as `task-db --apply-schema`."""

import os
import sys

launcher = os.path.join(os.path.dirname(os.path.realpath(__file__)), "scripts", "task-db.py")
os.execv(sys.executable, [sys.executable, launcher, "--apply-schema", *sys.argv[1:]])
