"""The interface of a way to carry bodies through time."""

from abc import ABC, abstractmethod
from typing import ClassVar, Generic, TypeVar

from jostle.core.storage import Arrays, Keys
from jostle.sims.nbody.state import State

History = TypeVar("History")


class StalledError(Exception):
    """The step has shrunk to nothing."""


class Integrator(ABC, Generic[History]):
    """It keeps nothing itself. What one step hands to the next is its history, in the state."""

    history: type[History]
    prefix: ClassVar[str]  # of its history's keys in a saved state
    keys: ClassVar[Keys]

    @abstractmethod
    def blank(self, count: int) -> History:
        """One with the shapes and types that `count` bodies need."""

    def start(self, state: State) -> History:
        return self.blank(len(state.bodies))

    @abstractmethod
    def advance(self, state: State, limit: float, most: int, clip: bool) -> State | None:
        """A brief batch of at most `most` steps, or None if the next would pass `limit`.

        With `clip`, that one is shortened to end there. Otherwise `limit` and `most` must not
        change the steps. A state that comes back with no history is started anew.
        """

    def pack(self, history: History) -> Arrays:
        return self.keys.pack(history, self.prefix)

    def unpack(self, arrays: Arrays, count: int) -> History | None:
        if not any(key.startswith(self.prefix) for key in arrays):
            return None
        return self.history(**self.keys.unpack(arrays, self.blank(count), self.prefix))
