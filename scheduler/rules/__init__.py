"""Explicit schedules: what is stored, and when it is due."""

from scheduler.rules.errors import ScheduleError
from scheduler.rules.kinds import Kind, Unit
from scheduler.rules.rule import Rule
from scheduler.rules.zones import zone_named

__all__ = ["Kind", "Rule", "ScheduleError", "Unit", "zone_named"]
