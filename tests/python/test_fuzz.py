"""Random graphs, and the fuzzer's own parts: a fuzzer that sees no fault passes too."""

import os
import signal
import time
from dataclasses import replace

import numpy as np
import pytest
from op_models import node_model, onnx_runtime, random_array

import fuzz.check
import intarsia
from fuzz.campaign import check_seeds, report
from fuzz.case import Case, Node, Uniform
from fuzz.fuzzer import ROUNDING, graph_fuzzer, is_valid, judge
from fuzz.generate import Scope, random_case
from fuzz.layouts import store
from fuzz.pins import BrokenPin, check_pins
from fuzz.reference import evaluate_node, rounding_decides
from fuzz.regression import as_test
from fuzz.worker import Worker

RELU = Case({"x": Uniform((2, 3, 5))}, {}, [Node("Relu", ["x"], ["y"])], ["y"])


@pytest.mark.parametrize("pins", [False, True])
def test_random_graphs(pins):
    seeds = range(150, 300) if pins else range(150)
    fuzzer = graph_fuzzer(Scope(pins))
    outcomes = list(check_seeds(fuzzer, seeds, jobs=2))
    failed = [outcome for outcome in outcomes if outcome.failure not in (None, ROUNDING)]
    if failed:
        test = report(fuzzer, failed[0].seed, failed[0].case, failed[0].failure, seconds=10)
        pytest.fail(f"seeds {[outcome.seed for outcome in failed]} fail\n{test}", pytrace=False)
    assert sum(outcome.failure == ROUNDING for outcome in outcomes) <= 2


def test_a_seed_gives_one_valid_case_that_prints_as_itself(monkeypatch):
    for seed in range(50):
        case = random_case(seed, Scope())
        assert case == random_case(seed, Scope())
        assert is_valid(case)
        checked = []
        monkeypatch.setattr(fuzz.check, "check", checked.append)
        exec(as_test("it", case) + "test_it()", {})
        assert checked == [case]


def test_shrinking_keeps_only_what_a_fault_needs():
    def fails(case):
        """A made-up fault of grouped convolutions without fusion."""
        return "fuse" in case.disable and any(node.attributes.get("group", 1) > 1 for node in case.nodes)

    cases = (replace(random_case(seed, Scope()), disable=["fold-scales", "fuse"]) for seed in range(500))
    large = (case for case in cases if fails(case) and len(case.nodes) > 8)
    for _ in range(3):
        case = graph_fuzzer(Scope()).shrink(next(large), fails)
        assert [node.op for node in case.nodes] == ["Conv"]
        assert (case.disable, case.threads, len(case.runs)) == (["fuse"], 1, 1)
        assert case.op_layouts == case.node_layouts == case.io_layouts == {}
        assert all(array.size <= 50 for array in case.feeds(0).values())


def misbehave(case):
    if case.threads == 2:
        os.kill(os.getpid(), signal.SIGKILL)
    if case.threads == 3:
        time.sleep(600)


def test_a_worker_survives_a_crash_and_a_hang():
    with Worker(misbehave, timeout=2) as worker:
        assert worker(replace(RELU, threads=2)).kind == "crash"
        assert worker(replace(RELU, threads=3)).kind == "hang"
        assert worker(RELU) is None


def test_a_wrong_result_is_a_failure(monkeypatch):
    assert judge(replace(RELU, verify=True)) is None
    run = intarsia.Model.run
    monkeypatch.setattr(intarsia.Model, "run", lambda *arguments: [y + 1e-3 for y in run(*arguments)])
    assert judge(RELU).kind == "AssertionError"


def test_rounding_decides_after_a_cancellation():
    nodes = [Node("Tanh", ["x"], ["a"]), Node("Tanh", ["x"], ["b"]), Node("Sub", ["a", "b"], ["y"])]
    assert rounding_decides(replace(RELU, nodes=nodes))
    assert not rounding_decides(replace(RELU, nodes=nodes, outputs=["a"]))


def test_a_pin_must_show_in_the_plan():
    case = replace(RELU, op_layouts={"Relu": ["NWC", "", "NCW4c"]})
    check_pins(case, {"kernels": [{"nodes": ["y"], "layouts": ["NWC", "ABC4b"]}]})
    for nodes, layouts in [(["y"], ["NWC", "NCW"]), (["y"], ["NCW", "NCW4c"]), (["z"], ["NWC", "NCW4c"])]:
        with pytest.raises(BrokenPin):
            check_pins(case, {"kernels": [{"nodes": nodes, "layouts": layouts}]})


def test_a_stored_array_has_an_axis_for_each_digit():
    x = np.arange(1, 11).reshape(2, 5)
    np.testing.assert_array_equal(store(x, "BA"), x.T)
    np.testing.assert_array_equal(store(x, "BA3b"), [[[1, 2, 3], [6, 7, 8]], [[4, 5, 0], [9, 10, 0]]])


@pytest.mark.parametrize("ceil_mode", [0, 1])
def test_the_stand_in_for_max_pool_agrees_with_onnx_runtime(rng, ceil_mode):
    x = random_array(rng, (2, 3, 8, 12))
    window = {"kernel_shape": [3, 2], "strides": [2, 3], "dilations": [1, 2], "pads": [2, 0, 1, 1]}
    window["ceil_mode"] = ceil_mode
    got = evaluate_node(Node("MaxPool", ["x"], ["y"], window), {"x": x})
    np.testing.assert_array_equal(got, onnx_runtime(*node_model("MaxPool", x, **window)), strict=True)
