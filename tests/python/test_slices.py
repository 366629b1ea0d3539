"""A large batch runs a few rows at a time, but only where its rows provably do not meet."""

import numpy as np
import onnx
import pytest
from networks import Network, Tensor
from op_models import onnx_runtime, random_array

import intarsia
from bench.accuracy import assert_close, bits
from bench.quantize import quantize
from bench.repeatability import THREAD_COUNTS

# Between its layers, a row of this shape takes about a quarter of a MiB. A named target has a cache of 1 MiB,
# so a slice has 2 rows.
ROW = (4, 64, 64)
WIDTH = 16
ROWS = 2

fixed_and_free = pytest.mark.parametrize("free", [False, (0,)], ids=["fixed", "free"])


@pytest.fixture
def build(named_target):
    return lambda model, **options: intarsia.compile(model, target=named_target, cache=False, **options)


def sandwich(rng, batch, middle=lambda net, x: x, free=False):
    """A model with `middle` between two layers, and its feeds."""
    net = Network(rng, (batch, *ROW))
    y = net.conv(middle(net, net.conv_relu(net.x, WIDTH)), 3, strides=[2, 2])
    return net.model(y, free=free), net.feeds


def feed(net, name, shape, dtype=np.float32):
    net.feeds[name] = random_array(net.rng, shape, dtype)
    return Tensor(name, WIDTH)


def batch_of(net):
    return len(net.feeds["x"])


def second_input(net, x):
    return net.add("Mul", x, feed(net, "gain", (batch_of(net), WIDTH, 1, 1)))


def shared_input(net, x):
    """Its first size is no batch, even where it is free."""
    table = net.add("ReduceMean", feed(net, "table", (5, WIDTH, 1, 1)), [0])
    return net.add("Add", x, table)


def merged_with_channels(net, x):
    flat = net.add("Softmax", net.add("Reshape", x, [-1, 64, 64]))
    return net.add("Reshape", flat, [-1, WIDTH, 64, 64])


def moved_inside(net, x):
    inside = net.add("Softmax", net.add("Transpose", x, perm=[1, 2, 0, 3]))
    return net.add("Transpose", inside, perm=[2, 0, 1, 3])


def class_token(net, x):
    shape = net.add("Concat", net.add("Shape", x, end=1), [WIDTH, 1, 64], axis=0)
    token = net.node("Expand", [net.weights(1, WIDTH, 1, 64), shape], [WIDTH])[0]
    return net.add("Concat", token, net.add("Slice", x, [1], [64], [2]), axis=2)


def mean_of_batch(net, x):
    return net.add("Sub", x, net.add("ReduceMean", x, [0]))


def first_row(net, x):
    return net.add("Add", x, net.add("Slice", x, [0], [1], [0]))


def reversed_rows(net, x):
    return net.add("Slice", x, [-1], [-1000], [0], [-1])


def rotated_rows(net, x):
    return net.add(
        "Concat", net.add("Slice", x, [1], [1000], [0]), net.add("Slice", x, [0], [1], [0]), axis=0
    )


def row_numbers(net, x):
    count = net.add("Squeeze", net.add("Shape", x, end=1))
    numbers = net.add("Cast", net.node("Range", [0, count, 1], [1])[0], to=onnx.TensorProto.FLOAT)
    return net.add("Add", x, net.add("Reshape", numbers, [-1, 1, 1, 1]))


def size_of_batch(net, x):
    return net.add("Div", x, net.add("Cast", net.add("Shape", x, end=1), to=onnx.TensorProto.FLOAT))


def interleaved(net, x):
    return net.add("Reshape", net.add("Transpose", x, perm=[1, 0, 2, 3]), net.add("Shape", x))


def one_scale_for_all(net, x):
    return net.add("DequantizeLinear", *net.node("DynamicQuantizeLinear", [net.add("Round", x)], [WIDTH] * 3))


@fixed_and_free
@pytest.mark.parametrize(
    "middle", [second_input, shared_input, merged_with_channels, moved_inside, class_token]
)
def test_rows_that_do_not_meet_are_sliced(rng, build, middle, free):
    model, feeds = sandwich(rng, 6, middle, free)
    compiled = build(model)
    assert 1 <= compiled.plan()["slice_rows"] <= 3
    assert_close(compiled.run(feeds), onnx_runtime(model, feeds))


@fixed_and_free
@pytest.mark.parametrize(
    "middle",
    [mean_of_batch, first_row, reversed_rows, rotated_rows, row_numbers, interleaved, one_scale_for_all],
)
def test_rows_that_meet_run_whole(rng, build, middle, free):
    model, feeds = sandwich(rng, 6, middle, free)
    compiled = build(model)
    assert "slice_rows" not in compiled.plan()
    assert_close(compiled.run(feeds), onnx_runtime(model, feeds))


@fixed_and_free
def test_the_size_of_the_batch_is_that_of_the_whole(rng, build, free):
    model, feeds = sandwich(rng, 6, size_of_batch, free)
    assert_close(build(model).run(feeds), onnx_runtime(model, feeds))


@pytest.mark.parametrize("free", [(0,), (0, 2, 3)], ids=str)
def test_same_bits_for_any_batch_at_any_thread_count(rng, build, tmp_path, free):
    model, _ = sandwich(rng, 1, free=free)
    build(model).save(tmp_path / "saved")
    models = [intarsia.load(tmp_path / "saved", threads=threads) for threads in THREAD_COUNTS]
    for batch in 5, 1, 17, 0, 2, 4, 3:
        feeds = {"x": random_array(rng, (batch, *ROW))}
        outputs = [each.run(feeds) for each in models]
        assert_close(outputs[0], onnx_runtime(model, feeds))
        assert len(set(map(bits, outputs))) == 1


@pytest.mark.parametrize(("batch", "rows"), [(2, None), (9, 3), (17, 1)])
def test_slices_divide_a_fixed_batch(rng, build, batch, rows):
    assert build(sandwich(rng, batch)[0]).plan().get("slice_rows") == rows


def test_small_rows_make_larger_slices(rng, build):
    compiled = build(sandwich(rng, 1, free=(0, 2, 3))[0])
    for side, rows in (64, ROWS), (32, 4 * ROWS), (200, 1):
        assert compiled.profile({"x": random_array(rng, (3, 4, side, side))}, 1)["slice_rows"] == rows


def test_an_input_that_broadcasts_runs_whole(rng, build):
    model, feeds = sandwich(rng, 6, second_input, free=(0,))
    compiled = build(model)
    for given in feeds, feeds | {"gain": feeds["gain"][:1]}, feeds | {"x": feeds["x"][:1]}:
        assert_close(compiled.run(given), onnx_runtime(model, given))
    with pytest.raises(intarsia.InvalidInput, match="got 6 and 5"):
        compiled.run(feeds | {"gain": feeds["gain"][:5]})


def test_a_batch_runs_whole_if_a_slice_would_be_refused(rng, build):
    def with_a_check(net, x):
        net.add("Reshape", net.add("ReduceMean", x, [1, 2, 3]), [-1, 3])
        return x

    model, feeds = sandwich(rng, 6, with_a_check, free=(0,))
    assert_close(build(model).run(feeds), onnx_runtime(model, feeds))


@fixed_and_free
def test_large_weights_keep_the_batch_whole(rng, build, free):
    net = Network(rng, (64, 512))
    y = net.add("MatMul", net.add("MatMul", net.x, net.weights(512, 512)), net.weights(512, 512))
    assert build(net.model(y, free=free)).plan().get("slice_rows", 64) >= 64


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("row", [0, 8])
def test_a_fault_in_any_slice_is_reported(rng, build, threads, row):
    def look_up(net, x):
        net.feeds["index"] = np.zeros(batch_of(net), np.int64)
        return net.add(
            "Add", x, net.node("Gather", [net.weights(3, WIDTH, 1, 1), Tensor("index", 1)], [WIDTH])[0]
        )

    model, feeds = sandwich(rng, 9, look_up, free=(0,))
    compiled = build(model, threads=threads)
    with pytest.raises(intarsia.InvalidInput, match="out of range"):
        compiled.run(feeds | {"index": np.int64(3 * (np.arange(9) == row))})
    assert_close(compiled.run(feeds), onnx_runtime(model, feeds))


@fixed_and_free
def test_callers_see_the_whole_batch(rng, build, tmp_path, free):
    model, feeds = sandwich(rng, 6, free=free)
    sliced, whole = build(model, threads=2), build(model, disable=["slice-batch"])
    assert sliced.plan()["slice_rows"] == ROWS
    assert "slice_rows" not in whole.plan()
    assert (sliced.inputs, sliced.outputs) == (whole.inputs, whole.outputs)
    for report in intarsia.Model.plan, lambda compiled: compiled.profile(feeds):
        first, second = (sum(each["flops"] for each in report(one)["kernels"]) for one in (sliced, whole))
        assert first == second

    sliced.save(tmp_path / "saved")
    out = [np.full_like(whole.run(feeds)[0], np.nan)]
    intarsia.load(tmp_path / "saved").run(feeds, out=out)
    assert bits(out) == bits(sliced.run(feeds))


def test_layouts_of_inputs_and_outputs(rng, build):
    model, feeds = sandwich(rng, 6)
    (want,) = onnx_runtime(model, feeds)
    for layout, order in ("NHWC", (0, 2, 3, 1)), ("CHWN", (1, 2, 3, 0)):
        compiled = build(model, io_layouts={"x": layout, model.graph.output[0].name: layout})
        assert ("slice_rows" in compiled.plan()) == (layout == "NHWC")
        assert_close(compiled.run({"x": feeds["x"].transpose(order).copy()}), [want.transpose(order)])


def test_the_command_explains_and_verifies_slices(rng, named_target, tmp_path, command):
    onnx.save(sandwich(rng, 4)[0], tmp_path / "model.onnx")
    assert f"in slices of {ROWS}" in command(f"explain model.onnx --target {named_target}").stdout
    command(f"verify model.onnx --target {named_target}")


@fixed_and_free
def test_quantized_rows(rng, build, tmp_path, free):
    model, feeds = sandwich(rng, 40, lambda net, x: net.depthwise(x), free)
    onnx.save(onnx.shape_inference.infer_shapes(model), tmp_path / "float.onnx")
    quantize(tmp_path / "float.onnx", tmp_path / "int8.onnx", [feeds])
    sliced, whole = (build(tmp_path / "int8.onnx", disable=names) for names in ([], ["slice-batch"]))
    assert sliced.plan()["slice_rows"] <= 10
    assert bits(sliced.run(feeds)) == bits(whole.run(feeds))


@fixed_and_free
def test_verify_finds_a_kernel_that_is_wrong_in_one_slice(rng, named_target, tmp_path, command, free):
    def cancel(net, x):
        offset = feed(net, "offset", (batch_of(net), 1, 1, 1))
        net.feeds["offset"][-1] = 1e8
        return net.add("Sub", net.add("Add", x, offset), offset)

    model, feeds = sandwich(rng, 4, cancel, free)
    onnx.save(model, tmp_path / "model.onnx")
    for name, array in feeds.items():
        np.save(tmp_path / name, array)
    result = command(
        f"verify model.onnx --target {named_target} --input x=x.npy --input offset=offset.npy", 1
    )
    assert "Sub0" in result.stdout + result.stderr
