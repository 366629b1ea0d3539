"""Small graphs at the edges of what the simplifier may assume."""

from itertools import pairwise

import numpy as np
import pytest
from onnx.helper import make_node
from op_models import check_model, graph_model, random_array, run

import intarsia


def test_a_computed_size_that_is_negative_is_refused():
    feeds = {"x": np.ones(1, np.float32), "z": np.ones(4, np.float32)}
    nodes = [
        make_node("Shape", ["z"], ["size"]),
        make_node("Sub", ["size", "five"], ["fewer"]),
        make_node("Expand", ["x", "fewer"], ["spread"]),
        make_node("Concat", ["spread", "z"], ["y"], axis=0),
    ]
    with pytest.raises(intarsia.InvalidInput, match="a size is negative"):
        run(graph_model(nodes, feeds, constants={"five": [5]}, free=True), feeds)


def test_padding_times_infinity_is_nan():
    feeds = {"x": np.ones((1, 3), np.float32)}
    weights = np.ones((4, 2), np.float32)
    weights[0, 0] = np.inf
    nodes = [make_node("Pad", ["x", "pads"], ["padded"]), make_node("MatMul", ["padded", "w"], ["y"])]
    (y,) = run(graph_model(nodes, feeds, constants={"pads": [0, 1, 0, 0], "w": weights}), feeds)
    np.testing.assert_array_equal(y, [[np.nan, 3]])


def test_a_long_chain_of_slices_of_a_free_size():
    names = ["x", *(f"t{i}" for i in range(39)), "y"]
    nodes = [make_node("Slice", [a, "start", "stop"], [b]) for a, b in pairwise(names)]
    calls = [{"x": np.arange(size, dtype=np.float32)} for size in (100, 81, 7)]
    check_model(graph_model(nodes, calls[0], constants={"start": [1], "stop": [-1]}, free=True), *calls)


def test_a_long_chain_of_shuffles():
    feeds = {"x0": random_array(np.random.default_rng(0), (3, 116))}
    nodes = []
    for i in range(40):
        nodes += [
            make_node("Reshape", [f"x{i}", "halves"], [f"split{i}"]),
            make_node("Transpose", [f"split{i}"], [f"swapped{i}"], perm=[0, 2, 1]),
            make_node("Reshape", [f"swapped{i}", "whole"], [f"joined{i}"]),
            make_node("Neg", [f"joined{i}"], [f"x{i + 1}"]),
        ]
    constants = {"halves": [3, 2, 58], "whole": [3, 116]}
    check_model(graph_model(nodes, feeds, outputs=["x40"], constants=constants), feeds)
