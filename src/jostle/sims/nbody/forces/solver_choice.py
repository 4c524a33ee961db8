"""The rule that chooses a solver. It compares fixed estimates of cost, never timings."""

import numpy as np

from jostle.sims.nbody.forces.direct import DirectSum
from jostle.sims.nbody.forces.gpu_sum import GpuSum
from jostle.sims.nbody.forces.solver import Solver, Sources
from jostle.sims.nbody.forces.tree.summation import TreeSum
from jostle.sims.nbody.gpu import adapter, trial

_ALWAYS_DIRECT = 2000
# Costs, in the time of one pair of the direct sum in double precision.
_TREE_AT_ALL = 1_500_000
_TREE_FOR_A_BODY = {2: 600, 3: 1700}
_TREE_FOR_A_POINT = 500  # that only feels
_ONE_WAY = 0.65  # a source and a point
_GPU_AT_ALL = 20_000_000  # a step's calls to the driver


def _on_the_cpu(s: Sources, pairs: float, count: int, points: int, walks: int = 1) -> Solver:
    """For `pairs` of the direct sum, or `walks` of a tree with `count` sources and `points`."""
    p = s.parameters
    usual = _TREE_FOR_A_BODY[s.dim] * count + _TREE_FOR_A_POINT * points
    tree = walks * (_TREE_AT_ALL + usual * (1e-3 / p.tolerance) ** 0.18)
    # A direct sum that suits the GPU would be far too slow to repeat here for a measurement.
    if p.method == "auto" or p.device == "gpu":
        wins = count + points > _ALWAYS_DIRECT and tree < pairs
    else:
        wins = p.method == "tree" and pairs > 0
    return TreeSum(s) if wins else DirectSum(s)


def _adapter(s: Sources, pairs: float) -> adapter.Adapter | None:
    b, p = s.bodies, s.parameters
    if p.device == "gpu":
        return adapter.any_adapter() if len(b) else None
    wants_more = p.precision == "double" or p.method == "tree"
    if p.device == "cpu" or wants_more or pairs < _GPU_AT_ALL or not (found := adapter.hardware()):
        return None
    # The GPU tries every pair for the short-range forces too, where the CPU tries neighbours.
    solid = len(b) if p.on_contact != "pass" and b.radius.any() else 0
    nucleons = int(np.count_nonzero(p.k_n * b.nuclear_charge))
    widest = max(len(s.exerting) * (p.method == "auto"), nucleons, solid)
    fits, merging = len(b) <= found.most_bodies, solid and p.on_contact == "merge"
    if widest > found.kind.most_sources or not fits or merging:
        return None
    trials = {False, bool(solid) or p.boundary != "none"}
    return found if all(trial.passes(found, touching) for touching in trials) else None


def for_accelerations(s: Sources) -> Solver:
    count, points = len(s.exerting), len(s.tracers)
    pairs = count * count / 2 + _ONE_WAY * points * len(s.massive)
    if s.parameters.corrected:
        return DirectSum(s)
    work = pairs / (1 + s.single), count, points, bool(s.G) + bool(s.k_e)
    if found := _adapter(s, pairs):
        return GpuSum(s, found, lambda: _on_the_cpu(s, *work))
    return _on_the_cpu(s, *work)


def for_energy(s: Sources) -> Solver:
    count = len(s.exerting)
    return DirectSum(s) if s.parameters.corrected else _on_the_cpu(s, count * count / 2, count, 0)


def for_points(s: Sources, points: int, count: int) -> Solver:
    # Where there are few points, building the tree is most of its work.
    return _on_the_cpu(s, _ONE_WAY * points * count, *sorted((points, count)))
