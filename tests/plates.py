"""The heat equation's matrix, written out cell by cell."""

import numpy as np


def equations(heat):
    """The matrix of the finite volumes, with the constant terms in a last column."""
    p, shape, cell = heat.parameters, heat.state.u.shape, heat.parameters.length / len(heat.x)
    k, index = (
        p.diffusivity * heat.conductivity.reshape(shape),
        np.arange(np.prod(shape)).reshape(shape),
    )
    matrix = np.zeros((index.size + 1, index.size + 1))
    matrix[:-1, -1] = heat.source.ravel()
    for (i, j), here in np.ndenumerate(index):
        for side, (a, b) in {
            "left": (i - 1, j),
            "right": (i + 1, j),
            "bottom": (i, j - 1),
            "top": (i, j + 1),
        }.items():
            if 0 <= a < shape[0] and 0 <= b < shape[1]:
                resistance, there, value = cell / 2 * (1 / k[i, j] + 1 / k[a, b]), index[a, b], 1
            elif getattr(p, side) != "insulated":
                resistance = cell / 2 / k[i, j] + 1 / (getattr(p, f"{side}_transfer") or np.inf)
                there, value = -1, getattr(p, side)
            else:
                continue
            matrix[here, here] -= 1 / (resistance * cell)
            matrix[here, there] += value / (resistance * cell)
    matrix[:-1] /= heat.capacity.reshape(-1, 1)
    return matrix
