"""The asteroid field's declared parameters."""

from jostle.core.parameters import Parameters, Slider, parameter


class AsteroidsParameters(Parameters):
    n: int = parameter(
        300,
        "Rocks",
        "How many there are within a depth of 1.",
        slider=Slider(10, 100_000, "log"),
        group="Field",
        ge=0,
    )
    rock_size: float = parameter(
        0.01,
        "Size",
        "A rock's diameter.",
        unit="{length}",
        slider=Slider(0.001, 0.1, "log"),
        group="Field",
        ge=0,
        le=0.5,
    )
    speed: float = parameter(
        0.2,
        "Speed",
        "Of the ship.",
        unit="{length}/{time}",
        slider=Slider(0.02, 2, "log"),
        group="Field",
        ge=0,
        le=1e6,
    )
    drift: float = parameter(
        0.01,
        "Sideways drift",
        "The most that a rock moves along x or y of its own.",
        unit="{length}/{time}",
        slider=Slider(0, 0.1),
        group="Field",
        ge=0,
        le=1e6,
    )
    fog: bool = parameter(True, "Fog", "Rocks grow out of nothing at the far end.", group="Field")
    depth: float = parameter(
        1.0,
        "Depth",
        "How far the field goes. The density stays, so the count grows as its cube.",
        unit="{length}",
        slider=Slider(0.5, 10, "log"),
        group="Field",
        ge=0.1,
        le=1000,
    )
    steer_x: float = parameter(
        0.0, "Sideways velocity", "The ship's, to the right.", group=None, ge=-1e6, le=1e6
    )
    steer_y: float = parameter(0.0, "Upward velocity", "The ship's.", group=None, ge=-1e6, le=1e6)
    dt: float = parameter(
        0.02,
        "Time step",
        "The length of one Step. The field doesn't depend on it.",
        unit="{time}",
        slider=Slider(0.001, 1, "log"),
        group="Field",
        gt=0,
    )
    seed: int = parameter(0, "Seed", "Picks the rocks.", group=None, ge=0, lt=2**63)

    @property
    def count(self) -> int:
        return round(self.n * self.depth**3)
