"""How the asteroid field is shown and handled."""

from functools import cache

import numpy as np

from jostle.core import colors
from jostle.core.framing import View
from jostle.core.parameters import VIEW, Parameters
from jostle.sims.asteroids.model import Asteroids
from jostle.view.charts import Figure, TimeChart, Trace
from jostle.view.layers import Labels, Layer, Lines, Points, Rocks, Scene
from jostle.view.presenter import Presenter
from jostle.view.stage import Stage


class AsteroidsDisplay(Parameters):
    shining: bool = VIEW(False, "Draw them as stars")
    """As in Olbers' paradox."""
    sight: bool = VIEW(False, "Sight")
    """Mark the ship's course, and count its hits."""


@cache
def _stars() -> Points:
    rng, count = np.random.default_rng(0), 2500
    x = rng.uniform(-2.6, 2.6, (count, 3)) * [1, 1, 0]
    x[: count // 2, 1] = 0.5 * x[: count // 2, 0] + rng.normal(0, 0.25, count // 2)  # a milky way
    tints = colors.from_hex("#ffe2b8", "#ffffff", "#a9c6ff")[rng.integers(3, size=count)]
    bright = rng.random(count) ** 4
    return Points(
        x, tints * (0.25 + 0.75 * bright[:, None]), np.zeros(count), 1.5 + 1.8 * bright, "glow"
    )


def unless_even(sim: Asteroids) -> str:
    p = sim.parameters
    thin = (p.crosswind and not p.sides) or sim.time < sim.state.thin_until
    return "With no rocks entering from the sides, so much drift thins the field." if thin else ""


class AsteroidsPresenter(Presenter[Asteroids]):
    r"""Asteroids
    Perspective, parallax and a dark sky, from the bow of a ship.

    Every rock flies straight at a steady speed. Dividing by its distance is all that makes it
    creep, swell and then rush past.
    $ X=\frac12+\frac{x}{1-z}
    - Steer with the arrow keys.
    - Press F for the full screen.
    """

    gallery_order = 5
    display_model = AsteroidsDisplay
    charts = (
        TimeChart(
            "Covered share of the sky",
            "Share",
            [Trace("covered", "measured"), Trace("covered_theory", "1 − e^(−τ)", True)],
            from_zero=True,
        ),
    )
    steerable = True

    def default_view(self, sim: Asteroids) -> View:
        return View(locked=True, speed=1, featured=("n", "speed", "rock_size", "drift", "dt"))

    def probes(self, sim: Asteroids, measured: dict[str, float]) -> dict[str, float]:
        from jostle.sims.asteroids import analysis

        return {"covered_theory": analysis.expected(sim.parameters)}

    def withdrawn(self, sim: Asteroids) -> dict[str, str]:
        return {self.charts[0].title: unless_even(sim)}

    def figures(self, sim: Asteroids) -> list[Figure]:
        return [Figure("Rocks", len(sim.state.start)), Figure("Hits", sim.state.hits)]

    def scene(self, stage: Stage[Asteroids]) -> Scene:
        state, display = stage.sim.state, stage.display
        layers: list[Layer] = [] if display.shining else [_stars()]
        layers.append(
            Rocks(state.position, state.velocity, state.radius, state.traits[:, 2], display.shining)
        )
        if display.sight:
            arms = np.array([[1, 0, 0], [0, 1, 0], [-1, 0, 0], [0, -1, 0]])[:, None] * [
                [0.025],
                [0.07],
            ]
            layers.append(Lines(arms, np.tile(colors.GREEN, (4, 1)), width=2, above=True))
            layers.append(Labels(np.array([[0.03, 0.03, 0]]), [f"Hits: {state.hits}"], "boxed"))
        return Scene(layers, [], night=display.shining)

    def steer(self, stage: Stage[Asteroids], right: float, up: float) -> None:
        stage.sim.steer(right, up)
