"""How Python calls kernels, and the compiler and the cache behind them."""

import ast
import os
import re
import subprocess
import sys
import time
from importlib import import_module

import numpy as np
import psutil
import pytest
from support import ROOT

from jostle.core.kernels import store, targets
from jostle.core.kernels.calling import Entry
from jostle.core.kernels.declared import Kernel
from jostle.render import canvas


def kernels_that_python_names(path):
    name = ".".join(path.relative_to(ROOT / "src").with_suffix("").parts)
    module = import_module(name.removesuffix(".__init__"))
    waiting = [ast.parse(path.read_text("utf-8"))]
    while waiting:
        node = waiting.pop()
        decorators = " ".join(map(ast.unparse, getattr(node, "decorator_list", [])))
        if not re.search("kernel|formula|pair_term|entry", decorators):
            waiting += ast.iter_child_nodes(node)
        if isinstance(node, ast.Call):
            value = module
            for part in ast.unparse(node.func).split("."):
                value = getattr(value, part, None)
            if isinstance(value, Kernel):
                yield value, node


def test_each_kernel_that_python_calls_is_an_entry_though_no_test_may_reach_it():
    folders = "files numerics render sims view core/formulas".split()
    paths = [path for each in folders for path in (ROOT / "src/jostle" / each).rglob("*.py")]
    calls = [call for path in paths for call in kernels_that_python_names(path)]
    assert len(calls) > 100
    assert [k.name for k, call in calls if not isinstance(k, Entry) or call.keywords] == []


@pytest.mark.parametrize(
    "wrong",
    [np.ones(3), np.ones((1, 3), np.float32), np.ones((1, 3), int), [[1.0] * 3], None],
    ids=["flat", "singles", "integers", "a list", "nothing"],
)
def test_a_call_with_other_types_fails_before_and_after_a_right_one(wrong):
    for _ in range(2):
        with pytest.raises(TypeError, match="_to_screen is not declared for"):
            canvas._to_screen(wrong, 1.0, 0.0, 0.0)
        canvas._to_screen(np.ones((1, 3)), 1.0, 0.0, 0.0)
    with pytest.raises(TypeError, match="no @entry"):
        canvas.clamp(2.0)


@pytest.mark.parametrize(
    "view",
    [lambda a: a[::2, 1:], lambda a: a[:2, :3].copy("F"), lambda a: a[:2, :3].astype(">f8")],
    ids=["strided", "by columns", "swapped"],
)
def test_an_array_in_any_layout_is_changed_in_place(view):
    points = view(np.zeros((4, 4)))
    points[:] = [[2, 4, 2], [3, 9, 3]]
    canvas._to_screen(points, np.float32(1), 10, True)
    assert points.tolist() == [[11, -1, 2], [11, -2, 3]]


def test_calls_keep_nothing():
    points, target, axes = np.ones((20_000, 6))[:, ::2], np.zeros(3), np.eye(3)
    canvas._relative(points, target, axes)
    counts, before = [*map(sys.getrefcount, (points, axes))], psutil.Process().memory_info().rss
    for _ in range(400):  # Each would keep half a megabyte.
        canvas._relative(points, target, axes)
    assert [*map(sys.getrefcount, (points, axes))] == counts
    assert psutil.Process().memory_info().rss - before < 50e6


def test_the_cache_drops_what_is_long_unused_and_keeps_within_its_size(tmp_path, monkeypatch):
    monkeypatch.setenv("JOSTLE_CACHE", str(tmp_path))
    ours = "-0123456789abcdef"
    for name, days in {"ancient": 61, "read": 70, "older": 20, "newer": 10, "mine.py": 90}.items():
        store.write(name := name + ours * (name != "mine.py"), bytes(968))
        os.utime(tmp_path / "kernels" / name, (time.time() - days * 86400,) * 2)
    store.read(f"read{ours}")
    for most, left in ((1e9, {"read", "newer", "older"}), (2500, {"read", "newer"})):
        monkeypatch.setattr(store, "_MOST_BYTES", most)
        store._prune.cache_clear()
        store.write(f"new{ours}", b"")
        found = {path.name.removesuffix(ours) for path in tmp_path.glob("kernels/*")}
        assert found == left | {"new", "mine.py"}


INTERRUPTED = """
import signal, sys, numpy as np, psutil
from jostle.core.kernels import compiling
from jostle.render.canvas import _to_screen

def interrupt(frame, event, called):
    if event == "c_call" and called.__name__ == "readline" and frame.f_code.co_name == "_compiled":
        sys.setprofile(None)
        {}

signal.signal(signal.SIGINT, signal.default_int_handler)
sys.setprofile(interrupt)
try:
    _to_screen(points := np.array([[2.0, 4, 2]]), 1, 0, 0)
except BaseException as error:
    print(type(error).__name__, len(psutil.Process().children()))
_to_screen(points, 1, 0, 0)
print(*points[0], "numba" in sys.modules)
"""


@pytest.mark.parametrize(
    ("blow", "error"),
    [
        ("signal.raise_signal(signal.SIGINT)", "KeyboardInterrupt"),
        ("frame.f_locals['process'].kill()", "RuntimeError"),
    ],
)
def test_compiling_that_is_cut_short_leaves_no_process_and_starts_again(tmp_path, blow, error):
    line, env = [sys.executable, "-c", INTERRUPTED.format(blow)], {"JOSTLE_CACHE": str(tmp_path)}
    said = subprocess.check_output(line, env=os.environ | env, text=True)
    assert said.splitlines() == [f"{error} 0", "1.0 -2.0 2.0 False"]


def test_the_last_level_of_each_platform_asks_nothing_of_the_processor():
    for platform in [("linux", "x86_64"), ("win32", "AMD64"), ("darwin", "arm64")]:
        *others, last = targets.of(*platform)
        assert (last.features, last.needs) == ("", ())
        assert all(len(each.needs) == each.features.count("+") for each in others)


LOADED = '''
import ctypes, mmap, struct, sys
from llvmlite import binding as llvm
from jostle.core.compiler import backend
from jostle.core.kernels import targets

far = {"sin": 0x1234_5678_9A00, "outside": 0x1234_5678_9B00}
for name, address in far.items():
    llvm.add_symbol(name, address)
    llvm.add_symbol(f"_{name}", address)
text = """
declare double @llvm.sin.f64(double)
declare double @outside(double)
define double @f(double %x) {
  %y = call double @llvm.sin.f64(double %x)
  %z = call double @outside(double %y)
  ret double %z
}"""
backend.NATIVE = targets.of(*sys.argv[1:])[0]
start = backend.loaded(backend.compiled([text], {"f"}, backend.in_memory(backend.NATIVE)), "f")
pages = ctypes.string_at(start - start % mmap.PAGESIZE, 3 * mmap.PAGESIZE)  # code, constants, data
print(*(name for name, address in far.items() if struct.pack("Q", address) in pages))
'''


@pytest.mark.parametrize("on", ["linux x86_64", "darwin x86_64", "darwin arm64", "win32 AMD64"])
def test_code_loads_with_no_data_of_its_own_and_reaches_distant_functions(on):
    """Any machine can load another's. A relative call spans 2 GB on x86, and 128 MB on Arm."""
    said = subprocess.check_output([sys.executable, "-c", LOADED, *on.split()], text=True)
    assert said.split() == ["sin", "outside"]
