"""A run's measurements over time, and their table or plot."""

from pathlib import Path

import numpy as np

from jostle.cli.checkpoints import Checkpoint, Series
from jostle.cli.outputs import Report
from jostle.cli.tracks import Track
from jostle.core.observables import Measures
from jostle.core.quantities import Measurement
from jostle.core.recording import sample_times
from jostle.core.simulation import AnySimulation
from jostle.core.validation import Floats
from jostle.files import formats
from jostle.files.atomic import replacing
from jostle.render.look import Look

_BYTES_FOR_A_VALUE = 100  # as a Python float, and then as text


class MeasurementTrack(Track):
    def __init__(
        self,
        path: Path,
        series: Series,
        until: float,
        sim: AnySimulation,
        earlier: Checkpoint | None,
    ) -> None:
        size = _BYTES_FOR_A_VALUE * (len(sim.measurements) + 1)
        super().__init__(
            path, series, sample_times(series.start, until, series.every, size), sim.time
        )
        self._sim, self._own = sim, Measures(None, sim)
        self.columns = list(earlier.progress.columns) if earlier else []
        self.rows: Floats = earlier.rows if earlier else np.empty((0, 0))  # NaN where not known
        self._new: list[dict[str, float]] = []

    def _add(self) -> None:
        self._new.append({"time": self._sim.time, **self._sim.measure(), **self._own(self._sim)})

    def mark(self) -> None:
        """Bring `series`, `columns` and `rows` up to the present."""
        names = [*dict.fromkeys([*self.columns, *(name for row in self._new for name in row)])]
        wider = np.pad(
            self.rows, ((0, 0), (0, len(names) - len(self.columns))), constant_values=np.nan
        )
        added = [[row.get(name, np.nan) for name in names] for row in self._new]
        self.rows, self.columns, self._new = np.vstack([wider, *added]), names, []
        self.series = self.series.model_copy(update={"last": self._last})

    def write(self, path: Path, look: Look, report: Report) -> None:
        if path == self.path:
            self._set_aside_earlier(report)
        sim, columns = self._sim, dict(zip(self.columns, self.rows.T, strict=True))
        declared = {**sim.measurements, **{name: Measurement(name) for name in self._own.given}}
        dimensions = {"time": "{time}", **{k: m.unit for k, m in declared.items()}}
        if path.suffix.lower() != ".png":
            from jostle.files.tables.rows import titled

            cells = {k: np.where(np.isnan(c), np.array(None), c) for k, c in columns.items()}
            formats.to_write(path).code.write_columns(
                titled(cells, sim.units.declared(dimensions)), path
            )
            return
        from jostle.render import plots

        times, panels = columns.pop("time"), {}
        for name in (name for name in columns if name in declared):
            title = f"{declared[name].label} ({sim.units.label(dimensions[name])})"
            panels[title.removesuffix(" ()")] = [plots.Series(times, columns[name])]
        content = plots.charts(panels, f"Time ({sim.units.time})", look)
        with replacing(path) as file:
            file.write(content)
