"""NBody's declared parameters."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self, get_args

import numpy as np
from pydantic import BeforeValidator, field_validator, model_validator

from jostle.core.parameters import Parameters, Slider, Vector, parameter
from jostle.core.units import UNITS, UnitsName

LawName = Literal["sine", "hooke", "yukawa", "lennard-jones"]
LAW_NAMES: tuple[LawName, ...] = get_args(LawName)
TABLE_SIZE = 4097
ExactLaw = Literal[
    "potential0", "potential1", "potential2", "potential3", "potential4",
    "forceMap1", "forceMap2", "lennardJones",
]  # fmt: skip
CORRECTIONS = "From particle.js"


def _tabulated(law: Any) -> Any:
    """A law's name, or its values at evenly spaced s from 0 to 1."""
    if isinstance(law, str):
        if law not in LAW_NAMES:
            raise ValueError(f"it must be {', '.join(LAW_NAMES)}, or a function or table of s")
        return law
    grid = np.linspace(0, 1, TABLE_SIZE)
    if callable(law):
        # Just inside the ends, where a law may be infinite or already cut off.
        values = np.array([_sample(law, s) for s in np.clip(grid, 1e-9, 1 - 1e-9).tolist()])
    else:
        try:
            values = np.array(law, dtype=float)
        except (TypeError, ValueError):
            raise ValueError("a table must hold numbers, in rows of equal length") from None
    if values.ndim == 2 and values.shape[1] == 2 and len(values) >= 2:
        s, force = values.T
        if not (s[0] == 0 and s[-1] == 1 and (np.diff(s) >= 0).all()):
            raise ValueError("in rows of (s, V), s must rise from 0 to 1")
        values = np.interp(grid, s, force)
    if values.ndim != 1 or len(values) < 2:
        raise ValueError("a table is two or more values of V from s = 0 to 1, or rows of (s, V)")
    if not np.isfinite(values).all():
        where = np.argmin(np.isfinite(values)) / (len(values) - 1)
        raise ValueError(f"it is not finite at s = {where:g}")
    return tuple(values.tolist())


def _sample(law: Any, s: float) -> float:
    try:
        return float(law(s))
    except Exception as error:
        raise ValueError(f"at s = {s:g} it raised {error!r}") from error


class NBodyParameters(Parameters):
    G: float = parameter(
        1.0,
        "Gravity G",
        "The strength of gravity. 0 switches it off.",
        unit="{length}³/({mass}·{time}²)",
        slider=Slider(0.01, 100, "log"),
        group="Forces",
    )
    k_e: float = parameter(
        1.0,
        "Coulomb constant",
        "The strength of the electric force. 0 switches it off.",
        unit="{mass}·{length}³/({time}·{charge})²",
        slider=Slider(0.01, 100, "log"),
        group="Forces",
    )
    softening: float = parameter(
        0.0,
        "Softening",
        "Gravity and the electric force stop growing within about this distance.",
        unit="{length}",
        slider=Slider(0.001, 1, "log"),
        group="Forces",
        ge=0,
    )
    falloff: Literal["1/r²", "1/r"] = parameter(
        "1/r²",
        "Falloff",
        "How gravity and the electric force weaken. 1/r is the law of a flat world.",
        group="Forces",
    )
    k_n: float = parameter(
        1.0,
        "Nuclear strength",
        "The strength of the short-range force between nuclear charges.",
        unit="{mass}·{length}/{time}²",
        slider=Slider(0.01, 100, "log"),
        group="Nuclear force",
    )
    nuclear_range: float = parameter(
        1.0,
        "Nuclear range",
        "The distance beyond which the nuclear force is zero.",
        unit="{length}",
        slider=Slider(0.1, 10, "log"),
        group="Nuclear force",
        gt=0,
    )
    nuclear_law: Annotated[LawName | tuple[float, ...], BeforeValidator(_tabulated)] = parameter(
        "sine",
        "Nuclear law",
        "The shape of the nuclear force within its range.",
        group="Nuclear force",
    )
    on_contact: Literal["bounce", "merge", "pass"] = parameter(
        "bounce",
        "On contact",
        "What bodies with a radius do when they touch.",
        group="Collisions",
    )
    restitution: float = parameter(
        1.0,
        "Restitution",
        "The share of the approach speed that a bounce gives back.",
        slider=Slider(0, 1),
        group="Collisions",
        ge=0,
        le=1,
    )
    boundary: Literal["none", "box", "sphere"] = parameter(
        "none", "Boundary", "A wall around the origin.", group="Collisions"
    )
    boundary_size: float = parameter(
        10.0,
        "Boundary size",
        "The box's half-width, or the sphere's radius.",
        unit="{length}",
        slider=Slider(1, 100, "log"),
        group="Collisions",
        gt=0,
    )
    boundary_restitution: float = parameter(
        1.0,
        "Wall restitution",
        "The share of the approach speed that the wall gives back.",
        slider=Slider(0, 1),
        group="Collisions",
        ge=0,
        le=1,
    )
    drag: float = parameter(
        0.0,
        "Drag",
        "The constant c of a force −c v, or −c v |v| under the quadratic law.",
        unit="{mass}/{time}",
        slider=Slider(0.001, 10, "log"),
        group="Surroundings",
        ge=0,
    )
    drag_law: Literal["linear", "quadratic"] = parameter(
        "linear", "Drag law", "How drag grows with speed.", group="Surroundings"
    )
    g: Vector = parameter(
        (0.0, 0.0, 0.0),
        "Uniform gravity",
        "An outside field in which every free body falls.",
        unit="{length}/{time}²",
        slider=Slider(-10, 10),
        group="Surroundings",
    )
    E: Vector = parameter(
        (0.0, 0.0, 0.0),
        "Electric field",
        "A uniform outside field.",
        unit="{mass}·{length}/({time}²·{charge})",
        slider=Slider(-1, 1),
        group="Surroundings",
    )
    E_frequency: float = parameter(
        0.0,
        "Field frequency",
        "The electric field alternates as cos ωt at this angular frequency. 0 holds it steady.",
        unit="rad/{time}",
        slider=Slider(0, 3),
        group="Surroundings",
        ge=0,
    )
    B: Vector = parameter(
        (0.0, 0.0, 0.0),
        "Magnetic field",
        "A uniform outside field. In 2D it points along z.",
        unit="{mass}/({time}·{charge})",
        slider=Slider(-3, 3),
        group="Surroundings",
    )
    dt: float | None = parameter(
        None,
        "Time step",
        "A leapfrog at exactly this step. On auto, the step adapts to the motion.",
        unit="{time}",
        slider=Slider(1e-4, 1, "log"),
        group="Numerics",
        gt=0,
    )
    step_angle: float = parameter(
        0.02,
        "Step angle",
        "About how far the quickest orbit turns in one step of the adaptive leapfrog.",
        unit="rad",
        slider=Slider(0.002, 0.3, "log"),
        group="Numerics",
        ge=1e-4,
        le=0.5,
    )
    precision: Literal["double", "single"] | None = parameter(
        None,
        "Precision",
        "The arithmetic of the sum over pairs of many bodies. Single is twice as fast.",
        group="Numerics",
    )
    units: UnitsName = parameter(
        "own", "Units", "Sets G and k_e, and labels the lab and the results.", group=None
    )
    method: Literal["auto", "direct", "tree"] = parameter(
        "auto",
        "Method",
        "Gravity and the electric force are summed over every pair, or over a tree of cells.",
        group="Numerics",
    )
    tolerance: float = parameter(
        1e-3,
        "Tree tolerance",
        "A bound on the tree's relative force error, as a root mean square over the bodies.",
        slider=Slider(1e-5, 1e-2, "log"),
        group="Numerics",
        ge=1e-5,
        le=1e-2,
    )
    device: Literal["cpu", "gpu", "auto"] = parameter(
        "cpu",
        "Device",
        "On auto, a graphics card takes the sizes at which it is the faster.",
        group="Numerics",
    )

    contact_distance: float = parameter(
        0.0,
        "Contact distance",
        "A pair closer than this exerts no force.",
        unit="{length}",
        group=CORRECTIONS,
        ge=0,
    )
    speed_limit: float | None = parameter(
        None,
        "Speed limit c",
        "Speeds are capped at this.",
        unit="{length}/{time}",
        group=CORRECTIONS,
        blank="none",
        gt=0,
    )
    lorentz: bool = parameter(
        False, "Lorentz factor", "Divide each force by √(1 − v²/c²).", group=CORRECTIONS
    )
    post_newtonian: bool = parameter(
        False, "Post-Newtonian gravity", "Correct gravity by terms in 1/c².", group=CORRECTIONS
    )
    fine_structure: float = parameter(
        0.0,
        "Fine structure",
        "The electric force is multiplied by 1 + this / r.",
        unit="{length}",
        group=CORRECTIONS,
    )
    color_strength: float = parameter(
        0.0,
        "Colour force",
        "Within the nuclear range, like colour charges repel and unlike ones attract.",
        unit="{mass}·{length}/{time}²",
        group=CORRECTIONS,
    )
    noise: float = parameter(
        0.0,
        "Noise",
        "At each step, a random force in x and y, within ± half of this.",
        unit="{mass}·{length}/{time}²",
        group=CORRECTIONS,
        ge=0,
    )
    massless_fall: bool = parameter(
        True,
        "Massless bodies fall",
        "Whether a body with an inertia but no mass feels the gravity of others.",
        group=CORRECTIONS,
    )
    seed: int = parameter(0, "Seed", "Picks the noise.", group=None, ge=0)
    exact_law: ExactLaw | None = parameter(
        None, "Exact law", "The formula that nuclear_law is a table of.", group=None
    )
    force_map: tuple[float, ...] = parameter((), "Force map", "Its coefficients.", group=None)

    @property
    def corrected(self) -> bool:
        """Whether any of particle.js's departures from the plain model is in use."""
        switches = self.lorentz, self.post_newtonian, not self.massless_fall, self.exact_law
        sizes = self.contact_distance, self.speed_limit, self.fine_structure, self.color_strength
        return any((*switches, *sizes, self.noise))

    @model_validator(mode="after")
    def _check_corrections(self) -> Self:
        if self.corrected and (self.method == "tree" or self.device == "gpu"):
            raise ValueError("particle.js's corrections need the direct sum on the CPU.")
        if (self.lorentz or self.post_newtonian) and self.speed_limit is None:
            raise ValueError("lorentz and post_newtonian need a speed_limit, which is their c.")
        wanted = {"forceMap1": 1, "forceMap2": 3, "lennardJones": 3}.get(self.exact_law or "", 0)
        if len(self.force_map) < wanted:
            raise ValueError(f"{self.exact_law} needs a force map of {wanted} or more numbers.")
        return self

    @model_validator(mode="after")
    def _ask_no_more_than_the_gpu_has(self) -> Self:
        if self.device == "gpu" and self.precision == "double":
            raise ValueError(
                "The GPU has single precision only. Set precision to None, or device to 'cpu'."
            )
        if self.device == "gpu" and self.method == "tree":
            raise ValueError(
                "The GPU sums over every pair. Set method to 'auto', or device to 'cpu'."
            )
        return self

    @field_validator("B", mode="before")
    @classmethod
    def _one_number_points_along_z(cls, value: Any) -> Any:
        alone = isinstance(value, int | float) or (isinstance(value, str) and "," not in value)
        return (0, 0, value) if alone else value

    @field_validator("falloff", mode="before")
    @classmethod
    def _accept_a_typed_square(cls, value: Any) -> Any:
        return "1/r²" if value in ("1/r2", "1/r^2") else value

    def implied_by(self, changes: Mapping[str, Any]) -> dict[str, Any]:
        implied: dict[str, Any] = {}
        for name, units in UNITS.items():
            if changes.get("units") == name != self.units:
                implied |= {"G": units.G, "k_e": units.k_e}
        if changes.get("nuclear_law", self.nuclear_law) != self.nuclear_law:
            implied["exact_law"] = None
        return implied
