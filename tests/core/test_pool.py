import threading

import pytest

import jostle
from jostle.core import pool


@pytest.fixture(autouse=True)
def three_threads():
    jostle.set_threads(3)
    yield
    jostle.set_threads(None)


def test_each_task_runs_once():
    done = []
    pool.run(done.append, 1000)
    assert sorted(done) == list(range(1000))


def test_tasks_run_at_the_same_time():
    meeting, threads = threading.Barrier(3, timeout=60), set()
    pool.run(lambda _: (meeting.wait(), threads.add(threading.get_ident())), 3)
    assert len(threads) == 3


def test_a_helpers_error_reaches_the_caller():
    meeting, caller = threading.Barrier(3, timeout=60), threading.get_ident()

    def task(_):
        meeting.wait()
        if threading.get_ident() != caller:
            raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        pool.run(task, 3)


def test_abandoned_work_stops():
    done = []
    with pytest.raises(pool.Abandoned), pool.abandon_when(lambda: True):
        pool.run(lambda i: (threading.Event().wait(0.01), done.append(i)), 1000)
    assert len(done) < 1000
