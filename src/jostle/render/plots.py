"""Small charts or maps in a grid, as a .png."""

import io
import math
import textwrap
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from jostle.core import colors
from jostle.core.validation import Floats
from jostle.render.look import Look
from jostle.view import style
from jostle.view.colormaps import GLOWING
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


def _panels(titles: Collection[str], look: Look) -> tuple[Figure, list[Axes], int]:
    """Also how many letters fit across one."""
    theme, count = look.colors, max(len(titles), 1)
    columns = math.ceil(math.sqrt(count))
    dpi = max(min(look.size), 240) / 7.2
    figure = Figure(
        (look.size[0] / dpi, look.size[1] / dpi), dpi, facecolor=theme.sky, layout="constrained"
    )
    rows, places = math.ceil(count / columns), range(1, len(titles) + 1)
    panels = [figure.add_subplot(rows, columns, place, facecolor=theme.sky) for place in places]
    for axes in panels:
        axes.tick_params(colors=theme.quiet, labelsize=9, length=0)
        axes.spines[:].set_visible(False)
    return figure, panels, max(int(look.size[0] / dpi / columns * 10) - 8, 10)


def _png(figure: Figure) -> bytes:
    figure.savefig(content := io.BytesIO(), format="png")
    return content.getvalue()


def _is_log(values: Floats) -> bool:
    """Whether their ratios are more even than their differences."""
    if values[0] <= 0 or len(values) < 3:
        return False
    steps, ratios = np.diff(values), np.diff(np.log(values))
    return bool(2 * ratios.std() / ratios.mean() < steps.std() / steps.mean() > 1e-6)


def _edges(middles: Floats) -> Floats:
    wider = np.pad(middles, 1, "reflect", reflect_type="odd")
    return (wider[1:] + wider[:-1]) / 2


def maps(panels: Mapping[str, Floats], axes: Mapping[str, Floats], look: Look) -> bytes:
    """Each of the `panels` over two rising `axes`. The colours leave out the rarest extremes."""
    (figure, places, letters), theme = _panels(panels, look), look.colors
    for place, (title, values) in zip(places, panels.items(), strict=True):
        known = values[np.isfinite(values)]
        ends = np.percentile(known, [1, 99], method="nearest") if known.size else (0, 1)
        low, high = (known.min(), known.max()) if ends[0] == ends[1] else ends
        edges = [np.exp(_edges(np.log(a))) if _is_log(a) else _edges(a) for a in axes.values()]
        shown = place.pcolormesh(
            *edges, values.T, cmap=ListedColormap(GLOWING), vmin=low, vmax=high
        )
        bar = figure.colorbar(shown, ax=place)
        bar.ax.tick_params(colors=theme.quiet, labelsize=9, length=0)
        bar.ax.yaxis.get_offset_text().set_color(theme.quiet)
        bar.ax.spines[:].set_visible(False)
        title = _literal(textwrap.fill(title, letters))
        place.set_title(title, color=theme.text, fontsize=10, loc="left")
        for axis, (name, own) in zip((place.xaxis, place.yaxis), axes.items(), strict=True):
            axis.set_label_text(_literal(name), color=theme.quiet)
            if _is_log(own):
                place.set(**{f"{axis.axis_name}scale": "log"})  # type: ignore[attr-defined]
    return _png(figure)


def charts(panels: Mapping[str, list[Series]], x_label: str, look: Look) -> bytes:
    """A chart for each of the `panels`, which are named by what they show."""
    (figure, places, letters), theme = _panels(panels, look), look.colors
    tints = (
        colors.PALETTE
        if look.theme == "dark"
        else style.LIGHT_GAIN * colors.PALETTE**style.LIGHT_GAMMA
    )
    for axes, (title, lines) in zip(places, panels.items(), strict=True):
        base = _base(lines)
        title = textwrap.fill(title, letters)
        title += f"\n{textwrap.fill(f'change from {pretty(base, 7)}', letters)}" if base else ""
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
        axes.grid(color=theme.line, linewidth=0.7)
        if axes is places[0] and 1 < len(lines) <= 12:
            axes.legend(frameon=False, labelcolor=theme.quiet, fontsize=9)
    return _png(figure)
