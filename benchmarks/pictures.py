"""A frame of 100,000 particles at 720p, from the simulation to the pixels, against Matplotlib."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

import jostle
from benchmarks.timing import Ratio, race
from jostle.files.films import staged
from jostle.render.picture import picture

COUNT = 100_000


def scatter(x: np.ndarray, color: object) -> Callable[[], object]:
    """The figure is made once, and only its points are moved, as for an animation."""
    canvas = FigureCanvasAgg(Figure((12.8, 7.2), dpi=100, facecolor="black"))
    axes = canvas.figure.add_axes((0, 0, 1, 1), frameon=False, xticks=[], yticks=[], aspect=1)
    dots = axes.scatter(x[:, 0], x[:, 1], s=4, c=color, linewidths=0)

    def draw() -> object:
        dots.set_offsets(x[:, :2])
        canvas.draw()
        return np.asarray(canvas.buffer_rgba())

    return draw


def rows() -> Iterator[object]:
    galaxies = jostle.preset("nbody/galaxies", count=COUNT, device="cpu")
    galaxies.advance(12)
    cases = {"galaxies, as glows": galaxies, "a gas, as spheres": jostle.Gas.fill(COUNT, 0.3)}
    for label, sim in cases.items():
        seconds = race(
            {
                "jostle": partial(picture, *staged(sim, {})),
                "scatter": scatter(sim.position, sim.color),
                "scatter, all of one colour": scatter(sim.position, "white"),
            }
        )
        yield f"{label}: " + "; ".join(
            f"{name} {1e3 * time:.1f} ms" for name, time in seconds.items()
        )
        yield Ratio("speed over scatter's", seconds["scatter"] / seconds["jostle"], at_least=5)
        yield Ratio(
            "and over one colour's", seconds["scatter, all of one colour"] / seconds["jostle"]
        )
