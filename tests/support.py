"""Helpers that several test files share."""

import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
from scipy.spatial import KDTree

ROOT = Path(__file__).parents[1]
JOSTLE = [sys.executable, "-m", "jostle"]


def missing(reason):
    """A user's machine may lack a browser or an adapter. CI may not."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def assert_close(found, expected, *, atol=0, rtol=0, err_msg=""):
    """Within the tolerances that are given, and no other: NumPy would add an rtol of 1e-7."""
    np.testing.assert_allclose(found, expected, rtol, atol, err_msg=err_msg)  # noqa: TID251


def closest_approach(gas):
    """The least distance between two particles, over the sum of their radii."""
    periodic = {"walls": [0, 0, 0], "channel": [0, 1, 1], "periodic": [1, 1, 1]}
    sides = gas.box * np.where(periodic[gas.parameters.boundary][: gas.dim], 1, 3)
    x, radius = gas.position, gas.radius
    i, j = KDTree(x, boxsize=sides).query_pairs(2.1 * radius.max(), output_type="ndarray").T
    d = (x[j] - x[i] + sides / 2) % sides - sides / 2
    return (np.linalg.norm(d, axis=1) / (radius[i] + radius[j])).min(initial=np.inf)


def wait_until(condition, seconds=120):
    began = time.monotonic()
    while not (result := condition()):
        waited = time.monotonic() - began
        assert waited < seconds, "The condition never came true."
        time.sleep(min(0.02 + waited / 10, 0.2))
    return result


def listens(process, port):
    sockets = psutil.Process(process.pid).net_connections()
    return any((each.laddr.port, each.status) == (port, psutil.CONN_LISTEN) for each in sockets)


def command(*arguments, **options):
    return subprocess.run(
        [*JOSTLE, *map(str, arguments)], capture_output=True, text=True, **options
    )


def samples(folder, pattern):
    """Files from other projects, where they lie beside this one."""
    found = sorted((ROOT.parent / "shared" / "samples" / folder).glob(pattern))
    absent = pytest.param(None, marks=pytest.mark.skip(reason="The samples are not here."))
    return [pytest.param(path, id=path.stem) for path in found] or [absent]
