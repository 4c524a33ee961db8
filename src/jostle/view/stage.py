"""A simulation as it is seen: with a view, display settings, trails and a selection."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Generic

import numpy as np

from jostle.core.events import Watch
from jostle.core.framing import View
from jostle.core.validation import Flags, Floats, Integers
from jostle.view.layers import Layer, Points, Scene, Tracks, TrailDisplay
from jostle.view.premises import OVERLAY
from jostle.view.presenter import Presenter, Sim, framing, presenter_of
from jostle.view.presets import Notes, Preset
from jostle.view.trails import Trails

_MOST_TRAIL_SAMPLES = 24  # within one frame
_SECONDS_TO_BACK_AWAY = 4
_CHEAP_SAMPLE = 0.002  # seconds
_FAINT = 0.16  # an opacity
NO_THEORY = "The theory is not shown."
_GONE = "The preset's own charts and theory are not shown, since they no longer fit this scene."
Clock = Callable[[], float]  # seconds


def _parted(layer: Layer, faint: Flags) -> list[Layer]:
    if not isinstance(layer, Points) or layer.ids is None:
        return [layer]
    arrays = {k: getattr(layer, k) for k in ("position", "color", "radius", "pixels", "ids")}
    return [
        replace(layer, opacity=share * layer.opacity, **{k: a[chosen] for k, a in arrays.items()})
        for chosen, share in ((~faint, 1), (faint, _FAINT))
    ]


class Stage(Generic[Sim]):
    clock: Clock = staticmethod(lambda: 0.0)  # Only a live stage needs one that runs.

    def __init__(self, sim: Sim, view: View | None = None) -> None:
        self.sim, self.view = sim, view or framing(sim)
        self.display: Any = self.presenter.display_model.of(self.view.display)
        self.camera: dict[str, Any] = {}  # the view's fields that the viewer has moved
        self.aspect = 16 / 9
        self.selection: Integers = np.empty(0, dtype=np.int64)  # ids
        self.mark: Any = None  # what the presenter draws for a tool, such as a ruler
        self.pointer: Floats | None = None
        self.watch: Watch | None = None  # If it is given one, it stops at that event.
        self.restart_trails()

    @property
    def presenter(self) -> Presenter[Sim]:
        return presenter_of(self.sim)

    @property
    def seen(self) -> View:
        """The view, from where the camera is now."""
        return self.view.model_copy(update=self.camera)

    @property
    def preset(self) -> Preset | None:
        """The preset whose charts and overlay still apply."""
        origin = self.sim.origin
        return origin.preset if origin and origin.preset.applies(self.sim) else None

    def withdrawn(self, title: str) -> str:
        """Why the preset's theory for that chart, or for the `OVERLAY`, doesn't hold."""
        assert self.sim.origin is not None
        premises = self.sim.origin.preset.premises_of(title)
        return premises.broken(self.sim, self.presenter.idle(self.sim))

    @property
    def notes(self) -> Notes:
        notes = self.sim.origin.preset.notes if self.sim.origin else self.presenter.notes
        # Someone's own scene is not about all that its simulation can do.
        usual = "" if self.view.title and not self.sim.origin else notes.summary
        summary = (self.view.lesson and self.view.lesson.summary) or self.view.summary or usual
        return replace(notes, title=self.view.title or notes.title, summary=summary)

    @property
    def has_trails(self) -> bool:
        return isinstance(self.display, TrailDisplay) and self.display.trails

    def tracks(self) -> Tracks | None:
        return self.presenter.tracks(self) if self.has_trails else None

    def restart_trails(self) -> None:
        self.trails, self._sampling_is_cheap = Trails(self.view.trail), True
        self.sample_trails()

    def sample_trails(self) -> None:
        tracks = self.tracks()
        empty = Trails(self.view.trail)
        self.trails = empty if tracks is None else self.trails.sampled(tracks, self.sim.time)

    def advance_to(
        self,
        target: float,
        seconds: float = math.inf,
        on_batch: Callable[[], object] = lambda: None,
    ) -> bool:
        """Go as far toward `target` as fits in `seconds`, and say whether it was reached.

        `on_batch` is called between batches of steps.
        """
        deadline, live = self.clock() + seconds, seconds < math.inf

        def late() -> bool:
            on_batch()
            return self.clock() > deadline

        def go_to(time: float) -> bool:
            """Says whether the event has happened."""
            if self.watch:
                self.watch.advance_to(self.sim, time, late)
            else:
                self.sim.advance_to(time, pause=late)
            return bool(self.watch and self.watch.happened)

        if self.watch:
            self.watch.happened = False
        happened = False
        least = (target - self.sim.time) / _MOST_TRAIL_SAMPLES if live else 0.0
        if self.has_trails and not live and self.sim.time < target - self.view.trail:
            happened = go_to(target - self.view.trail)
            self.sample_trails()
        while self.sim.time < target and not happened:
            began = self.clock()
            # Stopping between frames keeps a quick orbit's trail round.
            stop = self.sim.time + max(self.trails.interval, least)
            sampling = self.has_trails and self._sampling_is_cheap and stop > self.sim.time
            stop = min(stop, target) if sampling else target
            steps = self.sim.steps
            happened = go_to(stop)
            each = (self.clock() - began) / (self.sim.steps - steps + 1)
            self._sampling_is_cheap = each < _CHEAP_SAMPLE or not live
            self.sample_trails()
            if late():
                break
        return self.sim.time >= target

    def scene(self) -> Scene:
        sim, preset = self.sim, self.preset
        scene = self.presenter.scene(self)
        under, words = list[Layer](), _GONE if sim.origin and not preset else ""
        if preset and preset.overlay is not Preset.overlay:
            reason = self.withdrawn(OVERLAY)
            under, words = ([], f"{NO_THEORY} {reason}") if reason else (preset.overlay(sim), "")
        if preset and preset.faint:
            faint = preset.faint(sim)
            scene = replace(scene, layers=[p for k in scene.layers for p in _parted(k, faint)])
        scene = replace(scene, caption=f"{scene.caption} {words}".strip())
        if tracks := self.tracks():
            under = [*under, self.trails.layer(tracks, sim.time)]
        whole = replace(scene, layers=[*under, *scene.layers], reach=self._reach(scene))
        return self.presenter.add_overlays(self, whole)

    def _reach(self, scene: Scene) -> float:
        """Past the end of its story, the bodies may scatter. The camera eases back to keep them."""
        view, end = self.view, self.view.pause_at
        shown = [
            each.position
            for each in scene.layers
            if isinstance(each, Points) and each.ids is not None
        ]
        if end is None or self.sim.time <= end or scene.focus or not (shown and len(shown[0])):
            return 1.0
        extent = np.quantile(np.linalg.norm(shown[0] - view.center, axis=1), 0.9, method="higher")
        ease = min((self.sim.time - end) / (_SECONDS_TO_BACK_AWAY * view.speed), 1)
        return float(np.clip(extent / view.radius, 1, 1e4) ** ease)


AnyStage = Stage[Any]
