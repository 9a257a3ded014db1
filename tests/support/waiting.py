import inspect
import time


def wait_for(condition, seconds=40):
    """The first true value of `condition()`. The limit is generous, as only a failing test meets it."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Never came true: {inspect.getsource(condition).strip()}"
        time.sleep(0.02)
    return value
