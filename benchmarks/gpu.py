"""The direct sum on the graphics card, beside a tiled CUDA kernel where CuPy is installed."""

from collections.abc import Callable, Iterator
from importlib.util import find_spec

import numpy as np

import jostle
from benchmarks.timing import Ratio, race
from jostle.sims.nbody.gpu import adapter

TILE = 256
CUDA = """
extern "C" __global__ void pull(const float4* bodies, float4* out, int count, float eps2) {
    __shared__ float4 tile[256];
    const int i = blockIdx.x * 256 + threadIdx.x;
    const float4 me = bodies[i];
    float ax = 0, ay = 0, az = 0;
    for (int start = 0; start < count; start += 256) {
        tile[threadIdx.x] = bodies[start + threadIdx.x];
        __syncthreads();
        #pragma unroll 16
        for (int k = 0; k < 256; k++) {
            const float dx = tile[k].x - me.x, dy = tile[k].y - me.y, dz = tile[k].z - me.z;
            const float inverse = rsqrtf(eps2 + dx * dx + dy * dy + dz * dz);
            const float w = tile[k].w * inverse * inverse * inverse;
            ax += w * dx; ay += w * dy; az += w * dz;
        }
        __syncthreads();
    }
    out[i] = make_float4(ax, ay, az, 0);
}
"""


def tiled_cuda(x: np.ndarray, softening: float) -> Callable[[], np.ndarray]:
    import cupy

    kernel = cupy.RawKernel(CUDA, "pull", options=("--use_fast_math",))
    bodies = cupy.asarray(np.column_stack([x, np.ones(len(x))]), dtype=np.float32)
    out = cupy.empty_like(bodies)

    def run() -> np.ndarray:
        scalars = np.int32(len(x)), np.float32(softening**2)
        kernel((len(x) // TILE,), (TILE,), (bodies, out, *scalars))
        cupy.cuda.Device().synchronize()
        return out

    return run


def rows() -> Iterator[object]:
    found = adapter.any_adapter()
    hardware = found.kind.most_sources > 0
    count, softening = 262_144 if hardware else 8192, 0.01
    x = np.random.default_rng(0).normal(size=(count, 3))
    sim = jostle.NBody(x, softening=softening, dt=1e-6, device="gpu")
    rivals: dict[str, Callable[[], object]] = {"jostle, a whole step": sim.copy().step}
    yield f"{count:,} bodies on {found.name}"
    if hardware and find_spec("cupy"):
        rivals["tiled CUDA, forces alone"] = cuda = tiled_cuda(x, softening)
        theirs, ours = cuda().get()[:, :3], sim.accelerations()
        error = np.linalg.norm(ours - theirs, axis=1) / np.linalg.norm(theirs, axis=1)
        yield f"  rms difference from CUDA: {np.sqrt(np.mean(error**2)):.0e}"
    seconds = race(rivals)
    for name, time in seconds.items():
        yield f"  {name:28}{1e3 * time:8.1f} ms {count**2 / time / 1e9:9.2f} billion pairs/s"
    if not hardware:
        yield "  This adapter is software, so its speed says nothing of a card's."
        return
    rate = count**2 / seconds["jostle, a whole step"]
    yield Ratio("pairs/s over 1e12, on a data-centre card", rate / 1e12, at_least=2)
    for count in (1000, 3000, 10_000, 30_000, 100_000, 300_000, 1_000_000):
        x = np.random.default_rng(0).normal(size=(count, 3))
        sims = {
            on: jostle.NBody(x, softening=softening, dt=1e-6, device=on) for on in ("gpu", "cpu")
        }
        gpu, cpu = race({on: sim.step for on, sim in sims.items()}, rounds=3).values()
        yield f"  {count:9,} bodies: {1e3 * gpu:7.1f} ms; {sims['cpu'].engine}: {1e3 * cpu:7.1f} ms"
