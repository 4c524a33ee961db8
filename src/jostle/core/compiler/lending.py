"""A kernel borrows its arguments, and their members, from its caller.

Numba would count a reference to every array in a record at each call, and copy the whole record
at each use. That is slow to run, and to compile.
"""

from collections import Counter
from typing import Any

from numba.core import ir, lowering, types


class Lower(lowering.Lower):
    def pre_lower(self) -> None:
        super().pre_lower()
        assignments = [a for block in self.blocks.values() for a in block.find_insts(ir.Assign)]
        counts = Counter(each.target.name for each in assignments)
        self._paths: dict[str, tuple[int, ...]] = {}  # an argument's place, and then members'
        for each in assignments:
            kind, path = self._source(each.value)
            if counts[name := each.target.name] == 1 and kind == self.typeof(name):
                self._paths[name] = path

    def _source(self, value: Any) -> tuple[Any, tuple[int, ...]]:
        if isinstance(value, ir.Arg):
            return self.fndesc.argtypes[value.index], (value.index,)
        operation = getattr(value, "op", None)
        whole = value.value if operation in ("getattr", "static_getitem", "exhaust_iter") else value
        if isinstance(whole, ir.Var) and (path := self._paths.get(whole.name)):
            kind = self.typeof(whole.name)
            if operation is None or isinstance(kind, types.BaseTuple):
                if operation == "getattr" and value.attr in getattr(kind, "fields", ()):
                    return kind[place := kind.fields.index(value.attr)], (*path, place)
                if operation == "static_getitem" and isinstance(value.index, int):
                    return kind[value.index], (*path, value.index % len(kind))
                if operation in (None, "exhaust_iter"):
                    return kind, path
        return None, ()

    def lower_inst(self, inst: Any) -> None:
        if not (isinstance(inst, ir.Assign) and inst.target.name in self._paths):
            super().lower_inst(inst)

    def loadvar(self, name: str) -> Any:
        if name not in self._paths:
            return super().loadvar(name)
        place, *members = self._paths[name]
        whole = self.fnargs[place]
        return self.builder.extract_value(whole, members) if members else whole

    def delvar(self, name: str) -> None:
        if name not in self._paths:
            super().delvar(name)

    def _alloca_var(self, name: str, kind: Any) -> None:
        if name not in self._paths:
            super()._alloca_var(name, kind)
