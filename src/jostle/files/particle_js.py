"""The exports of particle.js 1.2: NAME.json.zip, or the NAME.json inside it."""

import io
import math
import re
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, cast

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic_core import from_json

from jostle.core.errors import InputError, invalid, warn
from jostle.core.framing import View
from jostle.core.simulation import AnySimulation
from jostle.core.validation import Floats, require_memory
from jostle.files import formats, horizons
from jostle.files.atomic import replacing
from jostle.files.text import decoded
from jostle.sims.nbody.model import NBody
from jostle.sims.nbody.parameters import ExactLaw
from jostle.sims.nbody.setup import laws
from jostle.sims.nbody.view.scene import body_colors, shown_radius
from jostle.view.presenter import framing
from jostle.view.style import MARGIN

_FREE, _PROBE, _FIXED = range(3)
_HALF_VIEW = math.tan(math.radians(25))  # of its camera
_STEPS_A_SECOND = 60
_FORCE_MAP = 16  # entries, which is all that its shader has room for


class _Model(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)


class _Vector(_Model):
    x: float = 0
    y: float = 0
    z: float = 0

    def row(self) -> tuple[float, float, float]:
        return self.x, self.y, self.z


class _Particle(_Model):
    type: Literal[0, 1, 2] = 0
    mass: float
    charge: float = 0
    nuclearCharge: float = 0
    colorCharge: Literal[0, 1, 2, 3] = 0
    position: _Vector
    velocity: _Vector = _Vector()
    color: int = Field(default=0xFFFFFF, ge=0, le=0xFFFFFF)
    name: str = ""
    radius: float = 0
    collisions: float | None = 0  # Its statistics add these two up.
    outOfBoundary: float | None = 0


class _Physics(_Model):
    particleList: list[_Particle]
    mode2D: bool = False
    avgVelocity: float | None = 0
    timeStep: float = Field(gt=0)
    massConstant: float
    chargeConstant: float
    nuclearForceConstant: float
    nuclearForceRange: float = Field(ge=0)
    nuclearPotential: Literal["default", "hooks", ExactLaw] = "default"
    forceMap: list[float] = []
    minDistance2: float = Field(default=0, ge=0)
    enableColision: bool = True
    useDistance1: bool = False
    enableBoundary: bool = False
    useBoxBoundary: bool = False
    boundaryDistance: float = 1e9
    boundaryDamping: float = 1
    enableFriction: bool = False
    frictionModel: Literal["-cv", "-cv^2"] = "-cv^2"
    frictionConstant: float = 0
    maxVel: float | None = None
    enableColorCharge: bool = False
    colorChargeConstant: float = 0
    enableFineStructure: bool = False
    fineStructureConstant: float = 0
    enablePostGravity: bool = False
    enableLorentzFactor: bool = False
    enableRandomNoise: bool = False
    randomNoiseConstant: float = 0


class _ExportFile(_Model):
    version: str = "1.2.2"
    name: str = ""
    cycles: int = Field(default=0, ge=0, lt=2**53)
    mode2D: bool = False
    particleRadius: float | None = None
    particleRadiusRange: float | None = None
    camera: _Vector | None = None
    target: _Vector = _Vector()
    physics: _Physics


def _parameters(physics: _Physics) -> dict[str, Any]:
    law, contact = physics.nuclearPotential, math.sqrt(physics.minDistance2)
    values: dict[str, Any] = {
        "dt": physics.timeStep,
        "G": physics.massConstant,
        "k_e": physics.chargeConstant,
        "k_n": physics.nuclearForceConstant * (physics.nuclearForceRange > 0),
        "nuclear_range": physics.nuclearForceRange or 1.0,
        "falloff": "1/r" if physics.useDistance1 else "1/r²",
        "contact_distance": contact,
        "contact_force": contact > 0,
        "on_contact": "bounce" if physics.enableColision else "pass",
        "drag": physics.frictionConstant * physics.enableFriction,
        "drag_law": "linear" if physics.frictionModel == "-cv" else "quadratic",
        "speed_limit": physics.maxVel,
        "color_strength": physics.colorChargeConstant * physics.enableColorCharge,
        "fine_structure": physics.fineStructureConstant * physics.enableFineStructure,
        "post_newtonian": physics.enablePostGravity,
        "lorentz": physics.enableLorentzFactor,
        "noise": abs(physics.randomNoiseConstant) * physics.enableRandomNoise,
        "massless_fall": False,
    }
    if physics.enableBoundary:
        values["boundary"] = "box" if physics.useBoxBoundary else "sphere"
        # Its wall stops a body's centre, and ours stops its edge.
        values["boundary_size"] = physics.boundaryDistance + contact / 2
        values["boundary_restitution"] = physics.boundaryDamping
    if law in ("default", "hooks"):
        return values | {"nuclear_law": "sine" if law == "default" else [1, -1]}
    exact = {"exact_law": law, "force_map": tuple(physics.forceMap)}
    NBody.parameters_model.of(exact)
    return values | exact | {"nuclear_law": laws.tabulated(law, tuple(physics.forceMap))}


def _view(export: _ExportFile, x: Floats) -> View:
    fields: dict[str, Any] = {"title": export.name[:200], "display": {"trails": len(x) <= 12}}
    pace = _STEPS_A_SECOND * export.physics.timeStep
    fields |= {"speed": pace, "trail": 3 * pace}
    sight = np.subtract((export.camera or export.target).row(), export.target.row())
    if distance := float(np.linalg.norm(sight)):
        fields["center"] = (*export.target.row()[:2], export.target.z * (x.shape[1] == 3))
        fields["radius"] = distance * _HALF_VIEW / MARGIN
    if distance and x.shape[1] == 3:
        level = math.hypot(*sight[:2])
        fields["tilt"] = math.degrees(math.atan2(level, sight[2]))
        fields["turn"] = math.degrees(math.atan2(sight[0], -sight[1])) * (level > 1e-6 * distance)
    for probe in export.physics.particleList:
        if probe.type == _PROBE:
            kind = "electric" if probe.charge else "nuclear" if probe.nuclearCharge else "gravity"
            fields["display"]["field"] = kind
    fields["display"]["names"] = len(x) <= 20
    return View(**fields)


def _content(path: Path) -> bytes:
    if path.suffix.lower() != ".zip":
        require_memory(25 * path.stat().st_size, "This file")
        return path.read_bytes()
    try:
        with zipfile.ZipFile(path) as archive:
            entries = [
                entry
                for entry in archive.infolist()
                if entry.filename.lower().endswith(".json") and "__MACOSX/" not in entry.filename
            ]
            if len(entries) != 1:
                raise InputError(
                    f"It holds {len(entries)} .json files, and an export of particle.js holds "
                    "one. Unpack it, and open the file that you want."
                )
            formats.require_size(entries[0].file_size, path, "Unpacked, it is")
            require_memory(25 * entries[0].file_size, "This file")
            with archive.open(entries[0]) as entry:
                return entry.read(entries[0].file_size)
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError):
        raise InputError(
            "This is not a whole .zip. It may be cut off or have a password."
        ) from None


def _json(text: str) -> Any:
    try:
        return from_json(text)
    except ValueError as error:
        where = "".join(f" It goes wrong {at}." for at in re.findall(r"at line \d+", str(error)))
        raise InputError(f"This is not whole JSON, and may be cut off.{where}") from None


def _checked(content: Any) -> _ExportFile:
    if isinstance(content, dict) and "format" in content:
        raise InputError(
            f"It is in the format {str(content['format'])[:60]!r}, which is another model. "
            "jostle reads the exports of particle.js 1.2."
        )
    if not isinstance(content, dict) or "physics" not in content:
        raise InputError("This is not an export of particle.js: it has no 'physics'.")
    try:
        export = _ExportFile.model_validate(content)
    except ValidationError as error:
        raise invalid(error) from None
    if re.match(r"v?([2-9]|[1-9]\d)\.", export.version):  # A build of one's own has any word.
        raise InputError(f"It is from particle.js {export.version[:20]}. jostle reads 1.2's.")
    return export


def read(path: Path, parameters: Mapping[str, Any]) -> AnySimulation:
    content = _json(decoded(_content(path)))
    if isinstance(content, dict) and isinstance(answer := content.get("result"), str):
        return horizons.from_text(answer, parameters)  # as its API gives it
    export = _checked(content)
    bodies = [one for one in export.physics.particleList if one.type != _PROBE]
    x = np.reshape([one.position.row() for one in bodies], (-1, 3))
    v = np.reshape([one.velocity.row() for one in bodies], (-1, 3))
    dim = 2 if export.mode2D and not (x[:, 2].any() or v[:, 2].any()) else 3
    mass, chosen = np.array([one.mass for one in bodies]), _parameters(export.physics)
    codes = np.array([one.color for one in bodies], dtype=np.int64)
    sim = NBody(
        x[:, :dim],
        v[:, :dim],
        mass,
        [one.charge for one in bodies],
        [one.nuclearCharge for one in bodies],
        chosen["contact_distance"] / 2,
        [one.type == _FIXED for one in bodies],
        inertia=np.where(mass > 0, 0, abs(mass) + (mass == 0)),
        name=[one.name for one in bodies],
        color=(codes[:, None] >> np.array([16, 8, 0]) & 255) / 255,
        color_charge=[one.colorCharge for one in bodies],
        drawn_radius=[abs(one.radius) for one in bodies],
        **chosen,
    )
    sim.start_clock(export.cycles * export.physics.timeStep, export.cycles)
    sim.view = _view(export, sim.position)
    sim.set(**parameters)
    return sim


def _law(sim: NBody) -> dict[str, Any]:
    p = sim.parameters
    if p.exact_law and len(p.force_map) <= _FORCE_MAP:
        return {"nuclearPotential": p.exact_law, "forceMap": list(p.force_map)}
    if p.nuclear_law in ("sine", (1, -1)):
        return {"nuclearPotential": "default" if p.nuclear_law == "sine" else "hooks"}
    if p.nuclear_law == "hooke":
        return {"nuclearPotential": "hooks", "nuclearForceConstant": -p.k_n}
    law = laws.Law.of(p.nuclear_law, 1.0)
    steps = [laws.profile(law, (k + 0.5) / _FORCE_MAP) for k in range(_FORCE_MAP)]
    return {"nuclearPotential": "forceMap1", "forceMap": steps}


def left_out(sim: NBody) -> list[str]:
    p, solid = sim.parameters, sim.radius.any() and sim.parameters.on_contact != "pass"
    smooth = (p.exact_law and len(p.force_map) <= _FORCE_MAP) or p.nuclear_law in (
        "sine",
        "hooke",
        (1, -1),
    )
    lost = {
        "softening": p.softening,
        "the outside fields": any((*p.g, *p.E, *p.B)),
        "typed forces, springs and rods": p.forces or p.springs or p.rods,
        "relativity": p.relativity,
        "the periodic box": p.period,
        "inner walls, and a box that isn't a cube": p.inner_walls or len({*p.half_widths}) > 1,
        "friction at contacts": any(p.contact_friction),
        "unequal radii": solid and np.ptp(sim.radius),
        "inelastic contact": solid and (p.on_contact == "merge" or p.restitution < 1),
        "inertia apart from mass": (sim.inertia != abs(sim.mass))[sim.mass != 0].any(),
        "the fall of massless bodies": p.G and p.massless_fall and not sim.mass.all(),
        "the exact shape of the nuclear law": sim.nuclear_charge.any() and not smooth,
    }
    return [name for name, present in lost.items() if present]


def _vector(row: Any) -> _Vector:
    return _Vector(**dict(zip("xyz", np.asarray(row).tolist(), strict=False)))


def write(sim: AnySimulation, path: Path) -> None:
    bodies, p, view = cast(NBody, sim), sim.parameters, framing(sim)
    if lost := left_out(bodies):
        warn(f"particle.js has no place for {', '.join(lost)}.")
    codes = np.rint(255 * body_colors(bodies.state)).astype(int) @ [65_536, 256, 1]
    drawn = np.where(shown_radius(bodies.state) > 0, shown_radius(bodies.state), view.radius / 150)
    least, largest = (drawn.min(), drawn.max()) if len(drawn) else (view.radius / 150,) * 2
    particles = [
        _Particle(
            type=2 if bodies.fixed[i] else 0,
            mass=bodies.mass[i],
            charge=bodies.charge[i],
            nuclearCharge=bodies.nuclear_charge[i],
            colorCharge=cast(Any, int(bodies.color_charge[i])),
            position=_vector(bodies.position[i]),
            velocity=_vector(bodies.velocity[i]),
            color=int(codes[i]),
            name=str(bodies.name[i]),
            radius=drawn[i],
        )
        for i in range(len(codes))
    ]
    solid = len(codes) and p.on_contact != "pass"
    contact = p.contact_distance or (2 * float(np.median(bodies.radius)) if solid else 0.0)
    dt = p.dt or view.speed / _STEPS_A_SECOND
    physics = {
        "particleList": particles,
        "mode2D": bodies.dim == 2,
        "forceMap": [1, -1],  # Its shader wants one, whatever the law.
        "timeStep": dt,
        "massConstant": p.G,
        "chargeConstant": p.k_e,
        "nuclearForceConstant": p.k_n,
        "nuclearForceRange": p.nuclear_range,
        "minDistance2": contact**2,
        "enableColision": p.on_contact != "pass",
        "useDistance1": p.falloff == "1/r",
        "enableBoundary": p.boundary in ("box", "sphere"),
        "useBoxBoundary": p.boundary == "box",
        "boundaryDistance": p.half_widths[0] - contact / 2,
        "boundaryDamping": p.boundary_restitution,
        "enableFriction": p.drag > 0,
        "frictionModel": "-cv" if p.drag_law == "linear" else "-cv^2",
        "frictionConstant": p.drag,
        "maxVel": p.speed_limit or 1e12,
        "enableColorCharge": p.color_strength != 0,
        "colorChargeConstant": p.color_strength,
        "enableFineStructure": p.fine_structure != 0,
        "fineStructureConstant": p.fine_structure,
        "enablePostGravity": p.post_newtonian,
        "enableLorentzFactor": p.lorentz,
        "enableRandomNoise": p.noise > 0,
        "randomNoiseConstant": p.noise,
    }
    tilt, turn = math.radians(view.tilt), math.radians(view.turn)
    sight = [math.sin(tilt) * math.sin(turn), -math.sin(tilt) * math.cos(turn), math.cos(tilt)]
    export = _ExportFile(
        name=view.title or (sim.origin.preset.notes.title if sim.origin else "jostle"),
        cycles=round(sim.time / dt),
        mode2D=bodies.dim == 2,
        particleRadius=(largest + least) / 2,
        particleRadiusRange=(largest - least) / 2,
        camera=_vector(view.center + np.array(sight) * view.radius * MARGIN / _HALF_VIEW),
        target=_vector(view.center),
        physics=_Physics.model_validate(physics | _law(bodies)),
    )
    content = export.model_dump_json(indent=1).encode()
    if path.suffix.lower() == ".zip":  # It looks for the entry by the file's own name.
        with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(path.name[:-4], content)
        content = packed.getvalue()
    with replacing(path) as file:
        file.write(content)
