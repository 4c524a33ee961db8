"""The preset that a simulation came from, and how it has parted from that since."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from jostle.core.parameters import Parameters

if TYPE_CHECKING:
    from jostle.view.presets import Preset, Setup


@dataclass(frozen=True)
class Origin:
    preset: Preset
    setup: Setup
    built: Parameters  # as the preset set them
    edited: bool = False  # whether its state has been
    late: frozenset[str] = frozenset()  # the parameters that have been changed in mid-run
    known: bool = True  # False where a file left it out, so that it is only taken to be `edited`

    def after_edit(self, old: Parameters, new: Parameters, time: float, by_hand: bool) -> Origin:
        changed = set() if new is old else {k for k, value in new if value != getattr(old, k, None)}
        late = self.late | changed if time else self.late
        return replace(self, edited=self.edited or by_hand or not changed, late=late)
