"""Threads, ours and the caller's, never change a result."""

import multiprocessing
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from small_models import add_bias, perceptron, random_rows

import intarsia


def bits(model, batch):
    return model.run({"x": random_rows(batch, seed=batch)})[0].tobytes()


@pytest.fixture(scope="module")
def model():
    return intarsia.compile(perceptron(), threads=3)


@pytest.mark.parametrize("threads", [1, 2, 7])
def test_same_bits_at_any_thread_count(model, threads):
    other = intarsia.compile(perceptron(), threads=threads)
    assert other.threads == threads
    for batch in 1, 77, 3001:
        assert bits(other, batch) == bits(model, batch)


def test_the_default_follows_affinity():
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    try:
        assert intarsia.compile(add_bias()).threads == 1
    finally:
        os.sched_setaffinity(0, allowed)


def test_concurrent_callers_with_different_sizes(model):
    batches = [1, 50, 700, 2000] * 50
    expected = {batch: bits(model, batch) for batch in set(batches)}
    with ThreadPoolExecutor(16) as pool:
        results = pool.map(lambda batch: bits(model, batch), batches)
        assert list(results) == [expected[batch] for batch in batches]


def test_run_releases_the_gil(model):
    """With no forced switches, the other thread can get the GIL back only from `run`."""
    feeds = {"x": random_rows(2000)}
    go, seen = threading.Event(), threading.Event()
    watcher = threading.Thread(target=lambda: go.wait() and seen.set())
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        watcher.start()
        go.set()
        assert any(model.run(feeds) and seen.is_set() for _ in range(10_000))
    finally:
        sys.setswitchinterval(interval)
        watcher.join()


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_fork_while_another_thread_runs(model):
    expected, stop = bits(model, 2000), threading.Event()

    def keep_running():
        while not stop.is_set():
            assert bits(model, 2000) == expected

    def check_in_child():
        assert bits(model, 2000) == expected

    with ThreadPoolExecutor(1) as pool:
        runner = pool.submit(keep_running)
        try:
            for _ in range(5):
                child = multiprocessing.get_context("fork").Process(target=check_in_child, daemon=True)
                child.start()
                child.join(timeout=120)
                assert child.exitcode == 0
        finally:
            stop.set()
        runner.result()


def test_denormals_are_flushed_inside_a_run_only():
    tiny = np.full((100_000, 4), np.finfo(np.float32).smallest_subnormal)
    (y,) = intarsia.compile(add_bias(tiny[0]), threads=3).run({"x": tiny})
    assert not y.view(np.uint32).any()
    assert (tiny + tiny).view(np.uint32).all()
