"""Completing a task by proof: its change is committed, checked on the current tip, and put on a branch.

`handler.py` has the steps in order. The store decides what each outcome means; see schema/functions/55_landing.
"""
