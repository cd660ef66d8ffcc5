"""pytest-timeout ends a test by raising an exception in whatever code is running, which may be a retriever."""

import traceback


def is_alarm(error: BaseException) -> bool:
    """Whether the error is that alarm. It rings once, so whoever catches it and goes on may hang for good."""
    for frame, _ in traceback.walk_tb(error.__traceback__):
        if frame.f_globals.get("__name__") == "pytest_timeout":
            return True
    return False
