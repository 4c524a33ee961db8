"""Small charts in a grid, as a .png."""

import io
import math
import textwrap
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure

from jostle.core import colors
from jostle.core.validation import Floats
from jostle.render.look import Look
from jostle.view import style
from jostle.view.ticks import pretty, ticks


@dataclass(frozen=True)
class Series:
    x: Floats | list[str]
    y: Floats
    error: Floats | None = None
    label: str = ""


def _literal(text: str) -> str:
    return text.replace("$", r"\$")  # Matplotlib would read what lies between two as TeX.


def _base(lines: list[Series]) -> float:
    """The first value, where the rest differ from it too little for a tick's label to show."""
    values = np.concatenate([line.y for line in lines])
    values = values[np.isfinite(values)]
    slight = len(values) and 0 < np.ptp(values) < 1e-3 * abs(values[0])
    return float(values[0]) if slight else 0.0


def charts(panels: Mapping[str, list[Series]], x_label: str, look: Look) -> bytes:
    """A chart for each of the `panels`, which are named by what they show."""
    theme, count = look.colors, max(len(panels), 1)
    columns = math.ceil(math.sqrt(count))
    dpi = max(min(look.size), 240) / 7.2
    figure = Figure(
        (look.size[0] / dpi, look.size[1] / dpi), dpi, facecolor=theme.sky, layout="constrained"
    )
    tints = (
        colors.PALETTE
        if look.theme == "dark"
        else style.LIGHT_GAIN * colors.PALETTE**style.LIGHT_GAMMA
    )
    letters = max(int(look.size[0] / dpi / columns * 10) - 8, 10)  # across one title
    for place, (title, lines) in enumerate(panels.items(), 1):
        base = _base(lines)
        title = textwrap.fill(title, letters)
        title += f"\n{textwrap.fill(f'change from {pretty(base, 7)}', letters)}" if base else ""
        axes = figure.add_subplot(math.ceil(count / columns), columns, place, facecolor=theme.sky)
        for k, line in enumerate(lines):
            marker, tint = "o" if len(line.y) <= 40 else "", tuple(tints[k % len(tints)])
            axes.errorbar(
                line.x,
                line.y - base,
                line.error,
                marker=marker,
                ms=4,
                capsize=2,
                color=tint,
                label=_literal(line.label),
            )
        axes.set_title(_literal(title), color=theme.text, fontsize=10, loc="left")
        for axis, (low, high) in ((axes.xaxis, axes.get_xlim()), (axes.yaxis, axes.get_ylim())):
            if axis is axes.yaxis or np.asarray(lines[0].x).dtype.kind in "iuf":
                axis.set_ticks(*ticks(low, high, 6 if axis is axes.yaxis else 5))
        axes.set_xlabel(_literal(x_label), color=theme.quiet)
        axes.tick_params(colors=theme.quiet, labelsize=9, length=0)
        axes.grid(color=theme.line, linewidth=0.7)
        axes.spines[:].set_visible(False)
        if place == 1 and 1 < len(lines) <= 12:
            axes.legend(frameon=False, labelcolor=theme.quiet, fontsize=9)
    content = io.BytesIO()
    figure.savefig(content, format="png")
    return content.getvalue()
