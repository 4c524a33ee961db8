"""The direct sum's accelerations on a graphics card. Energies and fields are the CPU's."""

from jostle.core.validation import Floats
from jostle.sims.nbody.forces.direct import DirectSum
from jostle.sims.nbody.forces.solver import Sources
from jostle.sims.nbody.gpu.adapter import Adapter
from jostle.sims.nbody.gpu.engine import Gpu
from jostle.sims.nbody.gpu.scaling import Payload


class GpuSum(DirectSum):
    def __init__(self, s: Sources, adapter: Adapter) -> None:
        super().__init__(s)
        self.name = f"GPU: {adapter.name}"
        self.gpu = Gpu(adapter, Payload(s.bodies, s.parameters, s.G, s.k_e, s.exerting))

    def accelerations(self, x: Floats) -> Floats:
        return self.gpu.long_range(x)
