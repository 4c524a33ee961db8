"""What the page is told about an experiment."""

from dataclasses import replace
from typing import Any

import numpy as np

from jostle.files.formats import FORMATS, READABLE
from jostle.session import protocol
from jostle.session.playback import Playback
from jostle.view.charts import TimeChart


def charts(playback: Playback) -> list[TimeChart]:
    sim, preset = playback.sim, playback.preset
    every = (*(preset.charts if preset else ()), *playback.presenter.charts)
    return [replace(chart, y_label=sim.units.label(chart.y_label)) for chart in every]


def greeting(playback: Playback, session: str, remarks: str, anew: bool) -> protocol.Opened:
    sim, view, preset, presenter = playback.sim, playback.view, playback.preset, playback.presenter
    return protocol.Opened(
        type="opened",
        session=session,
        notes=playback.notes,
        anew=anew,
        preset=sim.origin.preset.name if sim.origin else None,
        remarks=remarks,
        featured=list(view.featured),
        tools=list(presenter.tools),
        tool=view.tool,
        audible=presenter.audible,
        steerable=presenter.steerable,
        charts=charts(playback),
        own_charts=len(preset.charts) if preset else 0,
        length_unit=sim.units.length,
        time_unit=sim.units.time,
        reads=READABLE,
        writes=[
            protocol.FileKind(suffix, kind.label, kind.holds == "state")
            for suffix, kind in FORMATS.items()
            if kind.holds in ("state", "trajectory") and kind.suits(sim)
        ],
        includes=presenter.includes,
    )


def _as_text(value: Any) -> str:
    return ",".join(map(str, value)) if isinstance(value, tuple) else str(value)


def status(playback: Playback, playing: bool, speed: float) -> protocol.Status:
    controls, values, sim = playback.controls(), playback.values(), playback.sim
    # A table has no control of its own, and would be thousands of numbers in each message.
    shown = {c.name: values[c.name] for c in controls}
    shown |= {c.name: "custom" for c in controls if not c.parts and isinstance(shown[c.name], list)}
    return protocol.Status(
        type="status",
        controls=controls,
        values=shown,
        changes={name: _as_text(value) for name, value in playback.changes().items()},
        playing=playing,
        speed=speed,
        engine=" · ".join(filter(None, (sim.engine, sim.integrator))),
        actions=playback.presenter.actions(playback),
        can_undo=bool(playback.undos.behind),
        can_redo=bool(playback.undos.ahead),
    )


def reading(playback: Playback) -> protocol.Reading:
    sim, preset, label = playback.sim, playback.preset, playback.sim.units.label
    presenter = playback.presenter
    values = sim.measure()
    own_plots = preset.plots(sim) if preset else []
    values |= presenter.probes(sim, values) | (preset.probes(sim) if preset else {})
    plots = [
        replace(plot, x_label=label(plot.x_label), y_label=label(plot.y_label))
        for plot in (*own_plots, *presenter.plots(sim))
    ]
    now, drift, values["expected"] = sim.conserved(), None, np.nan
    if now and playback.baseline:
        values["expected"] = values[now.key] - (now.value - playback.baseline.value)
        drift = now.drift_from(playback.baseline)
    return protocol.Reading(
        time=sim.time,
        values={**values},
        plots=plots,
        own_plots=len(own_plots),
        figures=presenter.figures(sim),
        gauges=presenter.gauges(playback),
        inspector=presenter.inspect(playback),
        drift=drift,
        drift_label=now.label if now else "",
    )
