"""Notes each way in which jostle's Python calls a kernel, which a published site must hold."""

import sys

from numba.core.registry import CPUDispatcher

from jostle.publish import signatures
from jostle.publish.browser import kinds

LISTED = signatures.listed()
unserved = []
_entered = {}


def _add_overload(self, result):
    """Numba's fast path doesn't hear of it yet, so a first call from Python takes the slow one."""
    self.overloads[tuple(result.signature.args)] = result


def _compile_for_args(self, *arguments, usual=CPUDispatcher._compile_for_args):
    entry = usual(self, *arguments)
    types = next(types for types, each in [*self.overloads.items()] if each.entry_point is entry)
    name = f"{self.py_func.__module__}.{self.__name__}"
    ours = name.startswith("jostle.") and not name.startswith("jostle.render.")
    if ours and not sys._getframe(1).f_globals["__name__"].startswith("jostle."):
        return entry
    if _entered.setdefault((self, types), mine := object()) is mine:
        self._insert([each._code for each in types], entry, False)
        if (
            ours
            and kinds.best(kind := [*map(signatures.kind_of, types)], LISTED.get(name, [])) is None
        ):
            unserved.append(f"{name} {signatures.spelt(kind)[1:-1]}")
    return entry


CPUDispatcher.add_overload, CPUDispatcher._compile_for_args = _add_overload, _compile_for_args
