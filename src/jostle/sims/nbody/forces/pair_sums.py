"""Sums of a typed pair law: over given pairs, over neighbour lists, or over every pair.

A law is a program of s = r². Its first output, times the vector to the other body, is the force.
Its second is summed for each body.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from jostle.core import pool
from jostle.core.arrays import Floats1D, Floats2D, Integers1D, Integers2D
from jostle.core.compiled import (
    as_index,
    as_int,
    called_kernel,
    entry,
    lean_kernel,
    pair_term,
)
from jostle.core.formulas.interpreter import BLOCK, NOTHING, Program, run
from jostle.core.validation import Floats, Integers
from jostle.numerics.vectors import (
    add,
    between,
    column,
    dot,
    minus,
    nearest_image,
    put_column,
    row,
    separation,
)
from jostle.sims.nbody.forces.compiled import raise_rate
from jostle.sims.nbody.forces.neighbours import Narrow, Neighbours
from jostle.sims.nbody.forces.term import NO_PAIRS, NOBODY

# After three outputs: s and its two derivatives in time, the sum of the inverse inertias, room for
# the vector and the ends, and then the properties of the first body and of the second.
INPUTS = ("s", "ds", "dds", "response", *(f"room {k}" for k in range(5)))
_FORCE, _EXTRA, _S, _DS, _DDS, _RESPONSE, _D, _I, _J, _TABLE = 0, 1, 3, 4, 5, 6, 7, 10, 11, 12
WIDTH = 2 * BLOCK
_WORK_FOR_A_TASK = 50_000_000  # pairs, times instructions


class PairArrays(NamedTuple):
    ends: Integers2D = NO_PAIRS  # for `over_pairs`
    places: Integers1D = NOBODY  # of every body in the next two, or −1
    response: Floats1D = np.empty(0)
    table: Floats2D = np.empty((0, 0))
    cutoff2: float = 0.0
    period: float = 0.0
    law: Program = NOTHING
    rates: Program = NOTHING


@lean_kernel
def _properties(table: Floats, r: Floats, k: int, i: int, j: int) -> None:
    for p in range(len(table)):
        r[_TABLE + p, k], r[_TABLE + len(table) + p, k] = table[p, i], table[p, j]


@called_kernel
def over_pairs(
    own: PairArrays, x: Floats, offset: Floats, v: Floats, a: Floats, found: Floats
) -> float:
    """Add to `a` or, if `found` has room, raise it to the rates."""
    (code, r), count = own.rates if len(found) else own.law, 0
    for p in range(len(own.ends)):
        i, j = own.ends[p, 0], own.ends[p, 1]
        d = nearest_image(separation(x, offset, j, i), own.period)
        if len(found):
            u = between(v, j, i)
            r[_DS, count] = 2 * dot(d, u)
            r[_DDS, count] = 2 * (dot(u, u) + dot(d, between(a, j, i)))
            r[_RESPONSE, count] = abs(own.response[own.places[i]]) + abs(
                own.response[own.places[j]]
            )
        if len(found) or dot(d, d) < own.cutoff2:
            r[_S, count], r[_I, count], r[_J, count] = dot(d, d), i, j
            put_column(r, _D, count, d)
            _properties(own.table, r, count, own.places[i], own.places[j])
            count += 1
        if count == r.shape[1] or (count and p == len(own.ends) - 1):
            run(code, r, count)
            for k in range(count):
                for end, sign in ((int(r[_I, k]), 1.0), (int(r[_J, k]), -1.0)):
                    for kind in range(3 if len(found) else 0):
                        raise_rate(found, end, kind, r[kind, k])
                    if r[_S, k] != 0 and not len(found):
                        pull = sign * own.response[own.places[end]] * r[_FORCE, k]
                        add(a, end, pull, column(r, _D, k))
            count = 0
    return 0.0


@lean_kernel
def _scatter(r: Floats, ends: Integers, bodies: int, near: Integers, out: Floats) -> None:
    """Each body's pairs end at its place in `ends`, which follows its index."""
    k = np.uint64(0)
    for b in range(bodies):
        i = np.uint64(ends[b, 0])
        fx, fy, fz, extra = out[i, 0], out[i, 1], out[i, 2], out[i, 3]
        while k < np.uint64(ends[b, 1]):
            j, g, e = np.uint64(near[k]), r[_FORCE, k] if r[_S, k] != 0 else 0.0, r[_EXTRA, k]
            x, y, z = g * r[_D, k], g * r[_D + 1, k], g * r[_D + 2, k]
            fx, fy, fz, extra = fx + x, fy + y, fz + z, extra + e
            out[j, 0], out[j, 1] = out[j, 0] - x, out[j, 1] - y
            out[j, 2], out[j, 3] = out[j, 2] - z, out[j, 3] + e
            k += np.uint64(1)
        out[i, 0], out[i, 1], out[i, 2], out[i, 3] = fx, fy, fz, extra


@lean_kernel
def _gather(own: PairArrays, x: Floats, i: int, later: Narrow, near: Integers, count: int) -> int:
    r, here, k = own.law.registers, row(x, i), as_index(count)
    for place in range(len(later)):
        j = as_index(later[place])
        d = nearest_image(minus(row(x, j), here), own.period)
        r[_S, k], near[k] = dot(d, d), j
        put_column(r, _D, k, d)
        k += as_index(dot(d, d) < own.cutoff2)
    for each in range(count, as_int(k) if len(own.table) else 0):
        _properties(own.table, r, each, i, near[each])
    return as_int(k)


@entry
def _listed(
    own: PairArrays, x: Floats2D, lists: Neighbours, first: int, last: int, out: Floats2D
) -> None:
    (code, r), count, bodies = own.law, 0, 0
    ends, near = np.empty((WIDTH, 2), np.int64), np.empty(WIDTH, np.int64)
    for i in range(first, last):
        for start in range(lists.starts[i], lists.starts[i + 1], BLOCK // 2):
            later = lists.later[start : min(start + BLOCK // 2, lists.starts[i + 1])]
            count = _gather(own, x, i, later, near, count)
            ends[bodies, 0], ends[bodies, 1], bodies = i, count, bodies + 1
            if count > WIDTH - BLOCK // 2 or bodies == WIDTH:
                run(code, r, count)
                _scatter(r, ends, bodies, near, out)
                count = bodies = 0
    run(code, r, count)
    _scatter(r, ends, bodies, near, out)


@pair_term
def _separations(r: Floats, axes: Floats, i: int, first: int, count: int, period: float) -> None:
    here = column(axes, 0, i)
    x, y, z = axes[0, first:], axes[1, first:], axes[2, first:]
    s, dx, dy, dz, n = r[_S], r[_D], r[_D + 1], r[_D + 2], np.uint64(count)
    for k in range(n):
        dx[k], dy[k], dz[k] = minus((x[k], y[k], z[k]), here)
    for k in range(n if period else np.uint64(0)):
        dx[k], dy[k], dz[k] = nearest_image((dx[k], dy[k], dz[k]), period)
    for k in range(n):
        s[k] = dx[k] * dx[k] + dy[k] * dy[k] + dz[k] * dz[k]


@pair_term
def _reduce(r: Floats, out: Floats, i: int, first: int, count: int) -> None:
    g, s = r[_FORCE], r[_S]
    for k in range(np.uint64(count)):
        s[k] = g[k] if s[k] != 0 else 0.0
    for axis in range(3):
        total, d, theirs = 0.0, r[_D + axis], out[axis, first:]
        for k in range(np.uint64(count)):
            total += s[k] * d[k]
            theirs[k] -= s[k] * d[k]
        out[axis, i] += total
    total, theirs, extra = 0.0, out[3, first:], r[_EXTRA]
    for k in range(np.uint64(count)):
        total += extra[k]
        theirs[k] += extra[k]
    out[3, i] += total


@entry
@called_kernel
def _every_pair(
    own: PairArrays, axes: Floats2D, rows: Integers1D, least: int, out: Floats2D
) -> None:
    (code, r), table, total = own.law, own.table, axes.shape[1]
    for i in rows:
        for p in range(len(table)):
            r[_TABLE + p, : min(total, WIDTH)] = table[p, i]
        for first in range(max(i + 1, least), total, WIDTH):
            count = min(WIDTH, total - first)
            _separations(r, axes, i, first, count, own.period)
            for p in range(len(table)):
                into, values = r[_TABLE + len(table) + p], table[p, first:]
                for k in range(np.uint64(count)):
                    into[k] = values[k]
            run(code, r, count)
            _reduce(r, out, i, first, count)


def sums(own: PairArrays, x: Floats, lists: Neighbours | None, probes: int = 0) -> Floats:
    """For each body, the force and the second output. `probes` is as in `neighbours`.

    The work is split by its size alone, so the result is the same on any number of threads.
    """
    count, length = probes or len(x), len(own.law.code) + 8
    lanes = 1 if len(x) < 400 else 2 if len(x) < 20_000 else 4
    each = [own._replace(law=own.law.fresh()) for _ in range(lanes)]
    if lists:
        out = np.zeros((lanes, len(x), 4))
        edges = np.linspace(0, count, lanes + 1).astype(int).tolist()
        size = _WORK_FOR_A_TASK // (length * (len(lists.later) // count + 1)) + 1

        def listed(lane: int) -> None:
            for first in range(edges[lane], edges[lane + 1], size):
                pool.check_cancelled()
                _listed(each[lane], x, lists, first, min(first + size, edges[lane + 1]), out[lane])

        pool.run(listed, lanes)
        return out.sum(axis=0)
    out, axes = np.zeros((lanes, 4, len(x))), np.ascontiguousarray(x.T)
    size = lanes * (_WORK_FOR_A_TASK // (length * len(x)) + 1)

    def rows_from(first: int) -> Callable[[int], None]:
        rows = [np.arange(first + k, min(first + size, count), lanes) for k in range(lanes)]
        return lambda k: _every_pair(each[k], axes, rows[k], probes, out[k])

    for first in range(0, count, size):
        pool.run(rows_from(first), lanes)
    return out.sum(axis=0).T
