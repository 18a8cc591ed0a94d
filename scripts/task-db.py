#!/usr/bin/env python3
"""Runs the task-db command from a checkout, with no install step."""

import sys

from project_venv import run_in_venv

run_in_venv(["-m", "taskdb", *sys.argv[1:]])
