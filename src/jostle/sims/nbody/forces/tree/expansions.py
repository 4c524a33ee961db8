"""Cartesian multipole expansions (Dehnen 2002) of g = 1/R or −log R, with R² = r² + ε².

With n and k for tuples of powers, one for each axis:

    multipoles about c     M_n = Σ q (c − y)^n / n!          for |n| < order
    locals about b         L_k = Σ_n M_n ∂^(n+k) g(b − c)    for |n| + |k| ≤ order
    potential at b + e     φ = Σ_k L_k e^k / k!

Softening gives g a trace, so the terms are Cartesian. Cutting them at one total order makes the
forces between two cells equal and opposite. Each formula takes plain numbers too.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice, product
from typing import Any

from jostle.sims.nbody.forces.tree.cells import RADIUS, STRENGTH

Powers = tuple[int, ...]
Row = Sequence[Any]


@cache
def terms(dim: int, order: int) -> list[Powers]:
    """The constant, then x, y and z, and so on up to `order`."""
    every = (n for n in product(range(order + 1), repeat=dim) if sum(n) <= order)
    return sorted(every, key=lambda n: (sum(n), [-power for power in n]))


def _with(n: Powers, axis: int, power: int) -> Powers:
    return (*n[:axis], power, *n[axis + 1 :])


def _shifted(
    series: dict[Powers, Any], wanted: list[Powers], by: Row, up: bool
) -> dict[Powers, Any]:
    """Horner's rule along each axis, gathering from lower powers (`up`) or from higher ones."""
    highest = sum(wanted[-1])
    for axis, s in enumerate(by):
        moved = {}
        for n in wanted:
            total = None
            for m in range(n[axis] if up else highest - sum(n), -1, -1):
                if total is not None:
                    total = total * (s * (1 / (m + 1)))
                term = series.get(_with(n, axis, n[axis] + (-m if up else m)))
                if term is not None:
                    total = term if total is None else total + term
            if total is not None:
                moved[n] = total
        series = moved
    return series


def _offset(dim: int, to: Row, start: Row) -> list[Any]:
    return [to[axis] - start[axis] for axis in range(dim)]


def _named(dim: int, order: int, row: Row) -> dict[Powers, Any]:
    return {n: row[place] for place, n in enumerate(terms(dim, order))}


def multipole_to_multipole(dim: int, order: int, parent: Row, child: Row, M: Row) -> list[Any]:
    wanted = terms(dim, order - 1)
    series = _shifted(_named(dim, order - 1, M), wanted, _offset(dim, parent, child), up=True)
    return [series[n] for n in wanted]


def particle_to_multipole(dim: int, order: int, leaf: Row, body: Row) -> list[Any]:
    wanted = terms(dim, order - 1)
    series = _shifted({wanted[0]: body[STRENGTH]}, wanted, _offset(dim, leaf, body), up=True)
    return [series[n] for n in wanted]


def local_to_local(dim: int, order: int, child: Row, parent: Row, L: Row) -> list[Any]:
    wanted = terms(dim, order)
    series = _shifted(_named(dim, order, L), wanted, _offset(dim, child, parent), up=False)
    return [series[k] for k in wanted]


def local_to_particle(dim: int, order: int, body: Row, leaf: Row, L: Row) -> list[Any]:
    """The potential and the field."""
    return local_to_local(dim, order, body, leaf, L)[: 1 + dim]


def radial_factors(order: int, flat: bool) -> list[float]:
    """(d / R dR)^j g at R = 1. A flat world's logarithm is left to the caller."""
    factors = [0.0 if flat else 1.0, -1.0]
    for j in range(2, order + 1):
        factors.append(factors[-1] * (flat + 1 - 2 * j))
    return factors


def _interaction(
    order: int,
    d: Row,
    radius: Any,
    M: dict[Powers, Any],
    law: Row,
    radial: Row,
    wanted: list[Powers],
) -> Iterator[Any]:
    """Every factor is a ratio of lengths, so that single precision can't overflow.

    The moments come as M_n / radius^|n|. `law` is ε², 1 for a flat world or else 0, and a length
    s. The results are L_k s^(|k| + 1) or, in a flat world, L_k s^|k|.
    """
    inverse = sum((part * part for part in d), law[0]) ** -0.5
    direction, inner, outer = [part * inverse for part in d], radius * inverse, law[2] * inverse

    @cache
    def derivative(n: Powers, j: int = 0) -> Any:
        """McMurchie and Davidson's recurrence."""
        if not any(n):
            return radial[j]
        axis = min((power, axis) for axis, power in enumerate(n) if power)[1]
        value = direction[axis] * derivative(_with(n, axis, n[axis] - 1), j + 1)
        if n[axis] > 1:
            value += (n[axis] - 1) * derivative(_with(n, axis, n[axis] - 2), j + 1)
        return value

    inward, outward = [1, inner], [law[1] + (1 - law[1]) * outer]
    for _ in range(order):
        inward.append(inward[-1] * inner)
        outward.append(outward[-1] * outer)
    moments = {n: moment * inward[sum(n)] for n, moment in M.items()}
    for k in wanted:
        first, *rest = (
            moment * derivative(tuple(a + b for a, b in zip(n, k, strict=True)))
            for n, moment in moments.items()
            if sum(n) + sum(k) <= order
        )
        yield sum(rest, first) * outward[sum(k)]


def multipole_to_local(
    dim: int, order: int, to: Row, law: Row, radial: Row, source: Row, M: Row
) -> Iterator[Any]:
    d, moments = _offset(dim, to, source), _named(dim, order - 1, M)
    return _interaction(order, d, source[RADIUS], moments, law, radial, terms(dim, order))


def multipole_to_particle(
    dim: int, order: int, to: Row, law: Row, radial: Row, source: Row, M: Row
) -> Iterator[Any]:
    return islice(multipole_to_local(dim, order, to, law, radial, source, M), 1 + dim)


def particle_to_local(
    dim: int, order: int, to: Row, law: Row, radial: Row, source: Row
) -> Iterator[Any]:
    d, moments = _offset(dim, to, source), {(0,) * dim: source[STRENGTH]}
    return _interaction(order, d, 0, moments, law, radial, terms(dim, order))
