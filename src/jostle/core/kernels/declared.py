"""What Numba is to compile, as objects that it takes for its own functions once it is imported."""

import sys
from collections.abc import Callable
from functools import cached_property, update_wrapper
from typing import Any


class Kernel:
    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        self.py_func, self.targetoptions = function, options  # Numba's inliner reads these.
        self.name = f"{function.__module__}.{function.__qualname__}"
        update_wrapper(self, function, updated=())

    @cached_property
    def dispatcher(self) -> Any:
        from jostle.core.compiler import dispatchers

        return dispatchers.of(self)

    @property
    def _numba_type_(self) -> Any:
        return self.dispatcher._numba_type_

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        """Another package's kernel is compiled in this process, for whatever it is given."""
        if self.name.startswith("jostle."):
            raise TypeError(f"Only kernels can call {self.name}, as it is no @entry.")
        return self.dispatcher(*arguments, **named)

    def __reduce__(self) -> str | tuple[Any, ...]:
        """By its name, unless another process couldn't import it."""
        name, module = self.py_func.__qualname__, self.py_func.__module__
        if module != "__main__" and getattr(sys.modules.get(module), name, None) is self:
            return name
        return Kernel, (self.py_func, self.targetoptions)


class Intrinsic:
    """The function at `place` in `core.compiler`, or what that makes of the `arguments`."""

    def __init__(self, place: str, *arguments: Any) -> None:
        self.place, self.arguments = place, arguments

    @cached_property
    def _numba_type_(self) -> Any:
        from jostle.core.compiler import dispatchers

        return dispatchers.type_of(self)
