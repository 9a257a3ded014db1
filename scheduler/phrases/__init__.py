"""Schedules as people type them."""

from scheduler.phrases.parser import parse
from scheduler.phrases.reading import Ambiguous, Reading
from scheduler.phrases.spelling import spell

__all__ = ["Ambiguous", "Reading", "parse", "spell"]
