"""Waiting on a condition instead of sleeping."""

import time


def eventually(condition, timeout=60):
    """Poll until the condition gives something true without failing an assertion, and return that."""
    deadline = time.monotonic() + timeout
    while True:
        try:
            result = condition()
            assert result, f"still {result!r} after {timeout} s"
            return result
        except AssertionError:
            if time.monotonic() > deadline:
                raise
        time.sleep(0.1)
