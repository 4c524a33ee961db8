"""An empty box to throw bodies into."""

import numpy as np

from jostle.core.framing import View
from jostle.sims.nbody.model import NBody
from jostle.view.presets import Setup, preset


@preset(
    "nbody/sandbox",
    poster_time=4.5,
    poster_drags=((-0.45, 0.1, -0.45, -0.1), (0.3, -0.2, 0.35, 0.05), (0.5, 0.6, 0.2, 0.65)),
)
def experiment(setup: Setup) -> NBody:
    r"""Sandbox
    An empty box. Throw bodies in, and set the laws.

    Click to place a body, or drag to throw one. Each has a mass of 1, pulls on the others, and
    bounces off them and the walls.
    $ v_\text{circle}=\sqrt{\frac{G(m_1+m_2)}{r}}
    - Throw two bodies past each other, so that they orbit.
    - Turn on uniform gravity, lower the restitution, and build a heap.
    """
    sim = NBody(np.empty((0, 2)), boundary="box", boundary_size=5)
    sim.view = View(
        speed=2,
        trail=5,
        scales={"speed": 1, "push": 0.3},
        tool="throw",
        featured=("G", "on_contact", "restitution", "g", "boundary"),
    )
    return sim
