import threading
import time

from jostle.lab.scheduler import FairScheduler, Ticket


def test_one_that_never_gives_way_holds_up_no_other():
    scheduler, passed = FairScheduler(1), threading.Event()

    def other():
        with scheduler.turn(Ticket(False)):
            passed.set()

    with scheduler.turn(Ticket(False)):
        threading.Thread(target=other).start()
        assert passed.wait(30)


def test_the_next_turn_goes_to_a_command_and_then_to_whoever_has_had_least(monkeypatch):
    monkeypatch.setattr("jostle.lab.scheduler._LEASE", 60)
    scheduler, order = FairScheduler(1), []

    def take(name, ticket):
        with scheduler.turn(ticket):
            order.append(name)

    waiting = {"most": Ticket(False, 0.2), "least": Ticket(False, 0.1)}
    waiting["command"] = Ticket(True, 0.11)
    threads = [threading.Thread(target=take, args=each) for each in waiting.items()]
    with scheduler.turn(Ticket(True)):
        for thread in threads:
            thread.start()
        while len(scheduler._waiting) < 3:
            time.sleep(0.01)
    for thread in threads:
        thread.join(30)
    assert order == ["command", "least", "most"]
