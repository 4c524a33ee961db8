"""Real signals, by the hundred, in a process of their own."""

import subprocess
import sys

import pytest

SCRIPT = """
import os, random, signal, threading, time
import numpy as np
import jostle

signal.signal(signal.SIGINT, signal.default_int_handler)
rng, random = np.random.default_rng(0), random.Random(0)
crowd = jostle.NBody(rng.normal(size=(150, 3)), mass=1e-3, softening=0.1, integrator="leapfrog")
crowd.add_force("wind", force=("-m*vx*speed", "m*sin(t)", 0))
sky = jostle.preset("nbody/solar-system")
sky.add_orbit(0, rng.uniform(2, 3, 100), true_anomaly=rng.uniform(0, 360, 100), mass=1e-12)
sky.set(drag=1e-14)
cluster = jostle.preset("nbody/star-cluster", count=150)
armed = threading.Semaphore(0)

def press():
    while armed.acquire():
        time.sleep(random.uniform(0, 0.003))
        os.kill(os.getpid(), signal.SIGINT)

def work(sim):
    sim.step()
    sim.accelerations()
    sim.measure()

threading.Thread(target=press, daemon=True).start()
for sim in (crowd, sky, cluster):
    for _ in range(3):
        work(sim)
    unbroken = sim.copy()
    for _ in range(150):
        try:
            armed.release()
            while True:
                work(sim)
        except KeyboardInterrupt:
            pass
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    unbroken.step(sim.steps - unbroken.steps)
    assert np.array_equal(unbroken.position, sim.position)
"""


@pytest.mark.timeout(600)
@pytest.mark.skipif(sys.platform == "win32", reason="There os.kill ends the process.")
def test_each_ctrl_c_is_a_keyboard_interrupt_and_leaves_the_run_whole():
    done = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
