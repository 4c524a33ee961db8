"""What ``jostle run`` was asked to do, and the command that would go on with it."""

import hashlib
import os
import re
import shlex
from dataclasses import dataclass, field
from pathlib import Path

from jostle import sims
from jostle.cli.outputs import check_outputs
from jostle.core.cache import source_fingerprint
from jostle.core.errors import InputError
from jostle.core.simulation import AnySimulation
from jostle.core.validation import span
from jostle.files import formats

_MEASUREMENTS = (".csv", ".tsv", ".xlsx", ".png")
_USUAL_LOOK = {"size": "1280x720", "fps": "30", "theme": "dark"}


def for_a_shell(words: list[str], windows: bool = os.name == "nt") -> str:
    if not windows:
        return shlex.join(words)
    # Both cmd and PowerShell take double quotes, and no file's name there can have one.
    return " ".join(
        word if re.fullmatch(r"[\w.:/\\+-]+", word) else '"{}"'.format(word.replace('"', '""'))
        for word in words
    )


@dataclass(frozen=True)
class Job:
    source: str
    parameters: dict[str, str]
    until: float
    every: float | None
    outputs: list[Path]
    measurements: Path | None
    look: dict[str, str]
    event: str | None = None
    tracked: dict[str, str] = field(default_factory=dict)

    @property
    def states(self) -> list[Path]:
        return [path for path in self.outputs if path.suffix.lower() == ".npz"]

    @property
    def written(self) -> list[Path]:
        return [*self.outputs, *([self.measurements] if self.measurements else [])]

    @property
    def checkpoints(self) -> list[Path]:
        """With no state among its outputs, it keeps one beside the first until it is done."""
        beside = [path.with_name(f"{path.name[:100]}.checkpoint.npz") for path in self.written[:1]]
        return self.states or beside

    @property
    def from_a_state(self) -> bool:
        return self.source.lower().endswith(".npz")

    @property
    def in_place(self) -> bool:
        source = Path(self.source).expanduser().resolve()
        return any(path.resolve() == source for path in self.states)

    def check(self) -> None:
        span(self.until, "--until")
        if self.every is not None:
            span(self.every, "--every", allow_zero=False)
        for path in self.outputs:
            formats.to_write(path)
        if self.measurements and self.measurements.suffix.lower() not in _MEASUREMENTS:
            raise InputError(
                f"Can't write {self.measurements}: "
                f"its name must end in one of {', '.join(_MEASUREMENTS)}."
            )
        check_outputs(self.written, self.source)

    def fingerprint(self, start: AnySimulation) -> str:
        """The same for runs that would write the same."""
        names = [path.name for path in self.written]
        ours = type(start).__module__.startswith("jostle.")  # Then no plug-in need be loaded.
        code = source_fingerprint() if ours else sims.fingerprint()
        asked = code, self.until, self.every, names, self.look, start.parameters
        digest = hashlib.sha256(repr((*asked, start.view)).encode())
        for array in start.pack().values():
            digest.update(array.tobytes())
        return digest.hexdigest()

    def command(self, state: Path | None) -> str:
        """From that state, or else just as it was given."""
        source = str(state or self.source)
        words = ["jostle", "run", f"./{source}" if source.startswith("-") else source]
        words += ["--until", repr(self.until).removesuffix(".0")]
        words += ["--every", repr(self.every).removesuffix(".0")] if self.every else []
        for name, value in () if state else self.parameters.items():
            words += ["--set", f"{name}={value}"]
        words += [] if self.event is None else [f"--event={self.event or 'none'}"]
        for name, formula in self.tracked.items():
            words += ["--track", f"{name}={formula}"]
        for path in self.outputs:
            words += ["-o", str(path)]
        words += ["--measurements", str(self.measurements)] if self.measurements else []
        for name, value in self.look.items():
            if value != _USUAL_LOOK.get(name):
                words += (
                    [f"--{name}", value] if name in _USUAL_LOOK else ["--show", f"{name}={value}"]
                )
        return for_a_shell(words)
