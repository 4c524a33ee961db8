"""For a wheel: saves each preset in a folder after two steps, and prints what two more give."""

import sys
import warnings

import jostle
from jostle.lab import warm_up

warnings.simplefilter("ignore")
for name in jostle.presets():
    sim = jostle.preset(name)
    sim.step(2)
    sim.save(f"{sys.argv[1]}/{name.replace('/', '.')}.npz")
    sim.step(2)
    print(name, ascii(sim.measure()))
    warm_up.exercise(name)
warm_up.compile_ahead()
