"""The asteroid field's declared parameters."""

from jostle.core.parameters import HIDDEN, Group, Parameters, Slider, log

_FIELD = Group("Field")


class AsteroidsParameters(Parameters):
    n: int = _FIELD(300, "Rocks", log(10, 100_000), ge=0)
    """How many there are within a depth of 1."""
    rock_size: float = _FIELD(0.01, "Size", log(0.001, 0.1), "{length}", ge=0, le=0.5)
    """A rock's diameter."""
    speed: float = _FIELD(0.2, "Speed", log(0.02, 2), "{length}/{time}", ge=0, le=1e6)
    """Of the ship."""
    drift: float = _FIELD(0.01, "Sideways drift", Slider(0, 0.1), "{length}/{time}", ge=0, le=1e6)
    """The most that a rock moves along x or y of its own."""
    fog: bool = _FIELD(True, "Fog")
    """Rocks grow out of nothing at the far end."""
    sides: bool = _FIELD(False, "Enter from the sides")
    """Rocks that drift fast enough come in from the sides too, so the field stays even."""
    depth: float = _FIELD(1.0, "Depth", log(0.5, 10), "{length}", ge=0.1, le=1000)
    """How far the field goes. The density stays, so the count grows as its cube."""
    steer_x: float = HIDDEN(0.0, "Sideways velocity", ge=-1e6, le=1e6)
    """The ship's, to the right."""
    steer_y: float = HIDDEN(0.0, "Upward velocity", ge=-1e6, le=1e6)
    """The ship's."""
    dt: float = _FIELD(0.02, "Time step", log(0.001, 1), "{time}", gt=0)
    """The length of one Step. The field doesn't depend on it."""
    seed: int = HIDDEN(0, "Seed", ge=0, lt=2**63)
    """Picks the rocks."""

    @property
    def count(self) -> int:
        return round(self.n * self.depth**3)

    @property
    def crosswind(self) -> bool:
        """Whether any rock moves sideways faster than the view's edge closes in on it."""
        return self.drift + max(abs(self.steer_x), abs(self.steer_y)) > self.speed / 2
