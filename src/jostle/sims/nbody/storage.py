"""An n-body state as named arrays, and back."""

from dataclasses import replace

from jostle.core.storage import Arrays, Keys
from jostle.core.validation import stored
from jostle.sims.nbody import dynamics
from jostle.sims.nbody.bodies import RARE, checked_arrays
from jostle.sims.nbody.integrators import SERIALISERS
from jostle.sims.nbody.integrators.integrator import pack_history, with_history
from jostle.sims.nbody.parameters import NBodyParameters
from jostle.sims.nbody.setup.ledger import Ledger
from jostle.sims.nbody.state import State

_BODIES = Keys("mass charge nuclear_charge radius own_inertia fixed color name ids", *RARE)
_COUNTS = Keys("time steps collisions", lost="dissipated", probation="leapfrog_steps_left")


def pack(state: State) -> Arrays:
    dim = state.system.dim
    arrays = {"position": state.position[:, :dim], "velocity": state.velocity[:, :dim]}
    arrays |= {k: a for k, a in _BODIES.pack(state.bodies).items() if k not in RARE or a.any()}
    if rods := state.system.parameters.rods:
        arrays["rod_lengths"] = rods.among(state.bodies)[1][:, 2]
    arrays |= pack_history(state.history, SERIALISERS)
    return arrays | _COUNTS.pack(state) | (state.ledger.pack(state.bodies) if state.ledger else {})


def unpack(parameters: NBodyParameters, arrays: Arrays) -> State:
    values = {_BODIES.get(key, key): array for key, array in arrays.items()}
    (bodies, x, v), lengths = checked_arrays(values), None
    if "rod_lengths" in arrays:
        lengths = stored(arrays, "rod_lengths", len(parameters.rods.among(bodies)[0]), least=1e-300)
    state = dynamics.start(bodies, x, v, parameters, lengths)
    state = replace(
        state, **_COUNTS.unpack(arrays, state), ledger=Ledger.unpack(arrays, state.bodies)
    )
    return with_history(state, arrays, SERIALISERS)
