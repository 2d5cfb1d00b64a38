"""Policies: functions from a state to an action."""
