import time
from datetime import timedelta

from django.utils import timezone

from assistant.runtime import right_of_way


def test_the_runner_waits_for_a_reminder_but_not_for_a_clock_that_never_comes(data_dir):
    due = timezone.now() + timedelta(seconds=0.05)
    right_of_way.reserve(due)
    right_of_way.give_way()
    assert time.time() >= due.timestamp() + right_of_way.AT_MOST_AFTER_SECONDS
