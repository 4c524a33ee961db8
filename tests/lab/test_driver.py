import gc
import queue
import weakref

from support import wait_until

import jostle
from jostle.lab.driver import Driver
from jostle.session.limits import OWN_MACHINE
from jostle.session.session import Opening


def test_a_closed_session_is_freed_without_a_collection():
    sim, sent = jostle.preset("nbody/figure-eight"), queue.Queue()
    gc.disable()
    try:
        driver = Driver(Opening(sim.copy), OWN_MACHINE)
        driver.attach(sent.put)
        wait_until(lambda: isinstance(sent.get(), bytes))
        session = weakref.ref(driver.session)
        driver.close()
        del driver
        wait_until(lambda: session() is None)
    finally:
        gc.enable()
