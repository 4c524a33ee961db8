import subprocess
import sys
import threading

import pytest
import threadpoolctl

import jostle
from jostle.core import host, pool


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


def test_work_that_is_unwanted_from_the_start_never_begins():
    done = []
    with pytest.raises(pool.Cancelled), pool.cancel_when(lambda: True):
        pool.run(done.append, 1000)
    assert done == []


def test_abandoned_work_stops_with_the_tasks_in_hand():
    begun, meeting, given_up = [], threading.Barrier(3, timeout=60), threading.Event()

    def task(index):
        begun.append(index)
        meeting.wait()
        if threading.current_thread().name.startswith("jostle-pool"):
            given_up.wait(60)

    with pytest.raises(pool.Cancelled), pool.cancel_when(lambda: len(begun) >= 3):
        pool.run(task, 1000)
    given_up.set()
    pool.run(lambda _: meeting.wait(), 3)  # The helpers can join in only once they are free.
    assert sorted(begun) == [0, 1, 2]


OUTLIVES = """
import sys, threading
def work():
    threading.main_thread().join()
    from jostle.core import pool
    print(*pool.each(abs, [-1, -2, -3]))
if sys.argv[1] == "used":
    from jostle.core import pool
    pool.each(abs, [1, 2])
threading.Thread(target=work).start()
"""


@pytest.mark.parametrize("before", ["used", "unused"])
def test_a_thread_can_go_on_after_the_main_one_has_ended(before):
    assert (
        subprocess.check_output([sys.executable, "-c", OUTLIVES, before]).split()
        == b"1 2 3".split()
    )


def test_blas_gets_its_threads_back_when_the_last_limit_ends():
    def counts():
        found = threadpoolctl.threadpool_info()
        return {each["num_threads"] for each in found if each["user_api"] == "blas"}

    with threadpoolctl.threadpool_limits(2, "blas"):
        before, first, second = counts(), host.one_blas_thread(), host.one_blas_thread()
        first.__enter__()
        with second:
            first.__exit__(None, None, None)
            assert counts() <= {1}
        assert counts() == before
