"""Helpers that several test files share."""

import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[1]
JOSTLE = [sys.executable, "-m", "jostle"]


def missing(reason):
    """A user's machine may lack a browser or an adapter. CI may not."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def assert_identical(one, other):
    first, second = one.pack(), other.pack()
    assert first.keys() == second.keys()
    for name in first:
        np.testing.assert_array_equal(first[name], second[name], err_msg=name, strict=True)
    assert one.parameters == other.parameters


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "The condition never came true."
        time.sleep(0.02)
    return result


def command(*arguments, **options):
    return subprocess.run(
        [*JOSTLE, *map(str, arguments)], capture_output=True, text=True, **options
    )
