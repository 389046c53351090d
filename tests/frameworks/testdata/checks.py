"""What the files of checks share."""

import os
import time
import unittest

URL = os.environ["REDIS_URL"]

# Bounds every wait, in seconds. Only a failing check uses it up.
PATIENCE = 30


def eventually(what, condition):
    """Polls until the condition gives something true, and returns that."""
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"gave up waiting for {what}")
        time.sleep(0.02)
    return result


def main():
    unittest.main(verbosity=2, failfast=True, warnings="ignore")
