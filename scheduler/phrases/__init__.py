"""Schedules as people type them."""

from scheduler.phrases.parser import LONGEST_PHRASE, parse
from scheduler.phrases.reading import Ambiguous, Reading
from scheduler.phrases.spelling import spell

__all__ = ["LONGEST_PHRASE", "Ambiguous", "Reading", "parse", "spell"]
