"""ONNX's own test cases, for every op that the importer has a row for."""

import re
import warnings
from collections import defaultdict
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx.backend.test.case.node import collect_testcases
from op_models import run

import intarsia
from bench.accuracy import assert_close

FAMILIES = (Path(__file__).resolve().parents[2] / "src" / "onnx" / "ops").glob("*.cpp")
ROWS = {name for path in FAMILIES for name in re.findall(r'\{"([A-Z]\w+)", ', path.read_text())}

# The cases feed every argument, but these have to be known when compiling. Each op's first such input.
KNOWN_FROM = {"ConstantOfShape": 0, "CumSum": 1, "Range": 0} | dict.fromkeys(
    ["Dropout", "Expand", "Pad", "Pow", "Reshape", "Resize", "Slice", "Split", "Squeeze", "Tile", "Unsqueeze"]
    + [name for name in ROWS if name.startswith("Reduce")],
    1,
)

# What the importer may refuse: for any op, and for single ones.
REFUSED_TYPES = "the element type|only tensors|of float64"
REFUSED = {
    "BatchNormalization": "training mode",
    "Dropout": "training mode",
    "MaxPool": "output 1",
    "Mod": "of floats",
    "Pow": "varying powers",
    "Resize": "antialias|exclude_outside|tf_crop_and_resize",
}


# This case has no padding, yet its stored output counts the taps that overhang the input as padding. The
# other cases with ceil_mode leave those out of the divisor, and so does ONNX Runtime on this one.
WRONG_CASES = {"test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True"}
OLDEST_OPSET = 7


@pytest.fixture(scope="module")
def cases_by_op():
    with warnings.catch_warnings(action="ignore"):
        cases = collect_testcases()
    by_op = defaultdict(list)
    for case in cases:
        if "_expanded" not in case.name and case.name not in WRONG_CASES:
            by_op[case.model.graph.node[0].op_type].append(case)
    return by_op


def as_array(value):
    return onnx.numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else value


def run_case(model, inputs):
    # A case names the opset in which its op last changed.
    model.opset_import[0].version = max(model.opset_import[0].version, OLDEST_OPSET)
    graph = model.graph
    feeds = {declared.name: as_array(value) for declared, value in zip(graph.input, inputs, strict=True)}
    (node,) = graph.node
    for name in filter(None, node.input[KNOWN_FROM.get(node.op_type, len(node.input)) :]):
        graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(feeds.pop(name)), name))
    return run(
        model, {name: np.asarray(value) if np.isscalar(value) else value for name, value in feeds.items()}
    )


@pytest.mark.parametrize("op", sorted(ROWS))
def test_node_cases(op, cases_by_op):
    if not cases_by_op[op]:
        pytest.skip("this version of onnx has no cases for the op")
    passed = 0
    for case in cases_by_op[op]:
        ((inputs, expected),) = case.data_sets
        try:
            outputs = run_case(case.model, inputs)
        except intarsia.Unsupported as error:
            if not re.search(f"{REFUSED_TYPES}|{REFUSED.get(op, REFUSED_TYPES)}", str(error)):
                raise
            continue
        assert_close(outputs, [np.asarray(as_array(value)) for value in expected], case.name)
        passed += 1
    assert passed > 0
