"""A simulation's state arrays, which are read-only, so that nothing goes stale."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from jostle.core.errors import InputError

if TYPE_CHECKING:
    from jostle.core.simulation import AnySimulation


def _anew(operation: np.ufunc) -> Callable[[StateView, Any], Any]:
    def in_place(array: StateView, other: Any) -> Any:
        if array.attribute:
            return operation(array, other)
        array.require_writable()
        return operation(array, other, out=array)

    return in_place


class StateView(np.ndarray[Any, Any]):
    """As with a tuple, ``+=`` makes a new one, which ``sim.velocity += dv`` then assigns."""

    attribute = ""  # Its slices and copies have none.

    def require_writable(self) -> None:
        if not self.flags.writeable:
            name = self.attribute or "velocity"
            raise InputError(
                "A part of a simulation's array is read-only. Change a copy, and assign that: "
                f"a = sim.{name}.copy(); a[0] += 1; sim.{name} = a"
            )

    def __setitem__(self, index: Any, value: Any) -> None:
        self.require_writable()
        super().__setitem__(index, value)

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else array

    def __repr__(self) -> str:
        return repr(np.asarray(self))

    __iadd__, __isub__, __imul__ = _anew(np.add), _anew(np.subtract), _anew(np.multiply)
    __itruediv__, __ipow__, __imod__ = _anew(np.divide), _anew(np.power), _anew(np.remainder)
    __iand__, __ior__ = _anew(np.bitwise_and), _anew(np.bitwise_or)


class ArrayAttribute:
    """Assigning a whole array edits the state."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    @overload
    def __get__(self, sim: None, owner: type) -> Self: ...
    @overload
    def __get__(self, sim: AnySimulation, owner: type) -> NDArray[Any]: ...
    def __get__(self, sim: AnySimulation | None, owner: type) -> Self | NDArray[Any]:
        if sim is None:
            return self
        view = sim._array(self.name).view(StateView)
        view.setflags(write=False)
        view.attribute = self.name
        return view

    def __set__(self, sim: AnySimulation, value: ArrayLike) -> None:
        sim._assign(self.name, value)
