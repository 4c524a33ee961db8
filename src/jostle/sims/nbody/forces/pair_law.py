"""The law of gravity and of Coulomb's force, with Plummer's (1911) softening: R² = r² + ε².

`c` is the product of the constant and the two charges, and is positive for attraction. `flat`
chooses the law of a flat world. As None, it drops that branch at compile time.
"""

from typing import Any, NamedTuple

import numpy as np

from jostle.core.compiled import formula

# Added to R², so that bodies at one point feel nothing from each other, and never NaN.
LEAST_R2 = 1e-150


class Falloff(NamedTuple):
    softening: float
    flat: bool
    core: float = 0.0  # the distance up to which a pair exerts no force


@formula
def pair_force(c: Any, R2: Any, flat: bool | None) -> Any:
    """The force is this times the vector to the other body."""
    return c / R2 if flat else c / (R2 * np.sqrt(R2))


@formula
def pair_energy(c: Any, R2: Any, flat: bool | None) -> Any:
    return type(c)(0.5) * c * np.log(R2) if flat else -c / np.sqrt(R2)
