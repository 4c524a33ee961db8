"""The direct sum's accelerations on a graphics card. Energies and fields are the CPU's."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from jostle.core.errors import InputError
from jostle.core.validation import Floats
from jostle.sims.nbody.forces.direct import DirectSum
from jostle.sims.nbody.forces.solver import Solver, Sources
from jostle.sims.nbody.gpu.adapter import Adapter, DeviceLostError
from jostle.sims.nbody.gpu.engine import Gpu
from jostle.sims.nbody.gpu.scaling import Payload


class GpuSum(DirectSum):
    def __init__(self, s: Sources, adapter: Adapter, on_the_cpu: Callable[[], Solver]) -> None:
        super().__init__(s)
        self.name = f"GPU: {adapter.name}"
        self.gpu = Gpu(adapter, Payload(s.bodies, s.parameters, s.G, s.k_e, s.exerting))
        self.stand_in: Solver | None = None  # once the device has failed it
        self._on_the_cpu = on_the_cpu

    @contextmanager
    def or_else_the_cpu(self) -> Iterator[None]:
        """Leaves this block if the device is lost or, on `auto`, can't span the bodies."""
        try:
            yield
        except (DeviceLostError, InputError) as error:
            if isinstance(error, InputError) and self.sources.parameters.device == "gpu":
                raise
            self.stand_in = self._on_the_cpu()
            self.name = self.stand_in.name

    def accelerations(self, x: Floats) -> Floats:
        if self.stand_in is None:
            with self.or_else_the_cpu():
                return self.gpu.long_range(x)
        assert self.stand_in is not None
        return self.stand_in.accelerations(x)
