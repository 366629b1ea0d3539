"""Small models with expected outputs, in ONNX's test layout, from an optional folder beside the checkout."""

from pathlib import Path

import onnx
import pytest

import intarsia
from bench.accuracy import assert_close

CASES = Path(__file__).resolve().parents[3] / "shared" / "cases"


def read_tensors(folder, stem):
    """`STEM_N.pb`, in the order of N."""
    count = len(list(folder.glob(f"{stem}_*.pb")))
    return [onnx.numpy_helper.to_array(onnx.load_tensor(folder / f"{stem}_{n}.pb")) for n in range(count)]


@pytest.mark.parametrize("path", sorted(CASES.glob("*/model.onnx")), ids=lambda path: path.parent.name)
def test_case(path, target):
    try:
        model = intarsia.compile(path, target=target)
    except intarsia.Unsupported as error:
        pytest.skip(str(error))

    graph = onnx.load(path).graph
    weights = {tensor.name for tensor in graph.initializer}
    names = [value.name for value in graph.input if value.name not in weights]
    # One program runs them all, since some cases look for sizes left over from the run before.
    data_sets = sorted(path.parent.glob("test_data_set_*"))
    assert data_sets
    for folder in data_sets:
        feeds = dict(zip(names, read_tensors(folder, "input"), strict=True))
        assert_close(model.run(feeds), read_tensors(folder, "output"), folder.name)
