"""The whole state, as NumPy's .npz: named arrays, and one entry of JSON. No pickle."""

import json
import zipfile
import zlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
from pydantic import BaseModel
from pydantic_core import from_json

from jostle import sims
from jostle.core.errors import InputError
from jostle.core.framing import View
from jostle.core.origin import Origin
from jostle.core.simulation import AnySimulation
from jostle.core.storage import Arrays
from jostle.core.validation import require_memory
from jostle.files import formats, recipes
from jostle.files.atomic import replacing
from jostle.view.presets import Preset

FORMAT = 1
_HEADER = "jostle"
_ATTACHED = "view."
OF_A_RUN = "run."  # the prefix of what a batch run keeps beside the state


class _History(BaseModel, defer_build=True):
    built: dict[str, Any]  # the preset's own values, where the parameters have others
    edited: bool
    late: list[str]
    known: bool = True


class _Header(BaseModel, defer_build=True):
    format: int
    simulation: str
    time: float
    parameters: dict[str, Any]
    view: View
    preset: str | None = None
    setup: dict[str, Any] = {}
    history: _History | None = None
    by_id: bool = False  # Without it, the numbers in its view's formulas are indices.


def write(sim: AnySimulation, path: Path, of_a_run: Mapping[str, Any] = {}) -> None:
    header = {
        "format": FORMAT,
        "simulation": sim.kind,
        "time": sim.time,
        "parameters": sim.parameters.model_dump(),
        "view": sim.view.model_dump(exclude_unset=True),
        "by_id": True,
    }
    if origin := sim.origin:
        built = {k: value for k, value in origin.built if value != getattr(sim.parameters, k, None)}
        built = origin.built.model_dump(include=set(built))
        history = {"built": built, "edited": origin.edited, "late": sorted(origin.late)}
        header |= {"preset": origin.preset.name, "setup": origin.setup.model_dump()}
        header |= {"history": history | {"known": origin.known}}
    arrays: dict[str, Any] = {_HEADER: np.array(json.dumps(header)), **sim.pack()}
    arrays |= {OF_A_RUN + name: array for name, array in of_a_run.items()}
    arrays |= {_ATTACHED + k: np.frombuffer(v, np.uint8) for k, v in sim.view.attached.items()}
    # After a failed write, older versions of np.savez leave their archive open.
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as entry:
                np.lib.format.write_array(entry, np.asarray(array), allow_pickle=False)


def arrays_in(path: Path, of_a_run: bool = False) -> Arrays:
    damaged = InputError("This is not a whole .npz file. It may be cut off or damaged.")
    with path.open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                unpacked = sum(entry.file_size for entry in archive.infolist())
                formats.require_size(unpacked, path, "Unpacked, it is")
                require_memory(3 * unpacked, "It")
                return {
                    name.removesuffix(".npy"): np.lib.format.read_array(archive.open(name))
                    for name in archive.namelist()
                    if name.startswith(OF_A_RUN) == of_a_run
                }
        except InputError:
            raise
        except (zipfile.BadZipFile, zlib.error, TokenError, EOFError, OSError):
            raise damaged from None
        except (ValueError, MemoryError, OverflowError, RuntimeError, SyntaxError):
            raise damaged from None


def _origin(sim: AnySimulation, preset: Preset, header: _Header) -> Origin:
    setup, history = preset.setup.of(header.setup), header.history
    if history:
        fields = {name: getattr(sim.parameters, name) for name in sim.parameters_model.model_fields}
        built = sim.parameters.changed(fields | history.built)
        return Origin(preset, setup, built, history.edited, frozenset(history.late), history.known)
    # 0.1.0 kept no history, so only a start can be shown to be unedited.
    sim.origin = Origin(preset, setup, preset.build(setup).parameters)
    return (
        sim.origin if recipes.of(sim) is not None else replace(sim.origin, edited=True, known=False)
    )


def read(path: Path, parameters: Mapping[str, Any]) -> AnySimulation:
    arrays = arrays_in(path)
    if _HEADER not in arrays:
        raise InputError("This .npz file was not saved by jostle.")
    try:
        # Unlike json, it limits the depth, which could overflow a browser's stack.
        fields = from_json(str(arrays.pop(_HEADER)))
        if fields["format"] > FORMAT:
            raise InputError(f"It is in format {fields['format']}. Upgrade jostle to read it.")
        header = _Header.model_validate(fields)
    except InputError:
        raise
    except (ValueError, KeyError, TypeError):
        raise InputError(f"Its {_HEADER!r} entry is damaged.") from None

    names = [name for name in arrays if name.startswith(_ATTACHED)]
    attached = {name.removeprefix(_ATTACHED): arrays.pop(name).tobytes() for name in names}
    simulation = sims.plugin(header.simulation).simulation
    try:
        sim = simulation.unpack(simulation.parameters_model.of(header.parameters), arrays)
    except KeyError as error:
        raise InputError(f"It lacks the array {error}.") from None
    sim.view = header.view.model_copy(update={"attached": attached}) if attached else header.view
    if not header.by_id:
        with suppress(InputError):
            sim.view = sim.view.rewritten(sim.by_id)
    if (preset := sims.find_preset(header.preset or "")) and preset.name.startswith(f"{sim.kind}/"):
        sim.origin = _origin(sim, preset, header)
        for name in parameters.keys() & preset.setup.model_fields:
            raise InputError(f"{name} shapes the start, so it can't change in a saved run.")
    sim.set(**parameters)
    return sim
