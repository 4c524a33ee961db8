"""What a drag across the picture does."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from jostle.core.validation import Floats


@dataclass(frozen=True)
class Tool:
    """`acts` says when.

    On ``release``, once, with the drag's two ends. At each ``stroke``, with the path since the
    last one, while time runs on. Or it may ``hold`` time still, and be applied afresh with the
    whole path so far, to the state that the drag began on.
    """

    name: str
    label: str
    help: str
    acts: Literal["release", "stroke", "hold"] = "release"


@dataclass(frozen=True)
class Gesture:
    """In 2D its points lie in the plane. In 3D only their lines of sight mean anything."""

    path: Floats  # (K, 3)
    eye: Floats

    @property
    def start(self) -> Floats:
        first: Floats = self.path[0]
        return first

    @property
    def end(self) -> Floats:
        last: Floats = self.path[-1]
        return last

    def on_level(self, height: float = 0.0) -> Floats:
        """Where the lines of sight meet the plane z = `height`."""
        sight = self.path - self.eye
        rise = np.where(sight[:, 2] == 0, -1e-9, sight[:, 2])
        points: Floats = self.eye + sight * ((height - self.eye[2]) / rise)[:, None]
        return points
