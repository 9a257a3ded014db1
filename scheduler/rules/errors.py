class ScheduleError(ValueError):
    """A schedule that cannot be used. The message is for the user: the cause and the next step."""
