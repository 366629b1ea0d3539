"""Ops that read an element several times: Tile, Pad by a border, and Resize."""

import numpy as np
import pytest
from op_models import check_model, check_op, constant, node_model, onnx_runtime, random_array, run

import intarsia


def test_tile(rng):
    check_op("Tile", random_array(rng, (3, 1, 17)), constant([2, 5, 3]))
    check_op("Tile", random_array(rng, (4, 4), np.int8), constant([1, 4]))
    check_op("Tile", random_array(rng, (0, 3)), constant([2, 0]))


@pytest.mark.parametrize("mode", ["edge", "reflect", "wrap"])
def test_pad_by_a_border(rng, mode):
    def as_numpy(kept, widths):
        """The reference refuses to reflect more than once, or beside an empty axis."""
        return lambda model, feeds: [np.pad(kept, widths, mode)]

    x = random_array(rng, (3, 1, 17))
    check_op("Pad", x, constant([1, 0, 2, 2, 0, 16]), mode=mode)
    check_op(
        "Pad",
        x[:0],
        constant([1, 1]),
        None,
        constant([2]),
        mode=mode,
        oracle=as_numpy(x[:0], [(0, 0), (0, 0), (1, 1)]),
    )
    check_op(
        "Pad", x, constant([7, 2, 0, 9, 3, 40]), mode=mode, oracle=as_numpy(x, [(7, 9), (2, 3), (0, 40)])
    )
    cropped = as_numpy(x[1:, :, :-3], [(0, 4), (0, 0), (2, 0)])
    check_op("Pad", x, constant([-1, 0, 2, 4, 0, -3]), mode=mode, oracle=cropped)


@pytest.mark.parametrize("rounding", ["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"])
@pytest.mark.parametrize(
    "transformation",
    ["half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric"],
)
def test_resize(rng, transformation, rounding):
    """ONNX Runtime rounds coordinates to float32, which is exact enough for these scales."""
    x = random_array(rng, (1, 2, 5, 9))
    options = {"coordinate_transformation_mode": transformation, "nearest_mode": rounding}
    check_op("Resize", x, None, constant([1, 1, 2, 0.5], np.float32), oracle=onnx_runtime, **options)
    check_op("Resize", x, None, None, constant([1, 17]), axes=[2, 3], oracle=onnx_runtime, **options)


@pytest.mark.parametrize("mode", ["linear", "cubic"])
@pytest.mark.parametrize(
    "transformation", ["half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric"]
)
def test_interpolation(rng, transformation, mode):
    x = random_array(rng, (1, 3, 6, 10))
    options = {"coordinate_transformation_mode": transformation, "mode": mode}
    check_op("Resize", x, None, constant([1, 1, 2, 0.5], np.float32), **options)
    check_op("Resize", x, None, None, constant([4, 19]), axes=[2, 3], **options)


def test_resize_by_an_inexact_scale_at_free_sizes(rng):
    calls = [{"x0": random_array(rng, (2, size))} for size in (10, 1, 333)]
    model, _ = node_model("Resize", calls[0]["x0"], None, constant([1, 1.7], np.float32), free=True)
    check_model(model, *calls)


BYTES = np.zeros((2, 6), np.uint8)
ONES = np.ones((2, 2), np.float32)


@pytest.mark.parametrize(
    ("op", "arguments", "attributes", "message"),
    [
        ("Tile", [BYTES, constant([2])], {}, "counts for 1 of 2 axes"),
        ("Tile", [BYTES[:0], constant([-1, 1])], {}, "negative"),
        ("Pad", [BYTES[:0], constant([1, 0, 0, 0])], {"mode": "edge"}, "no elements to repeat"),
        ("Pad", [BYTES, constant([0, 0, 0, 0])], {"mode": "mirror"}, 'no mode "mirror"'),
        ("Resize", [ONES, None, None, constant([1, 6])], {"mode": "area"}, 'no mode "area"'),
        ("Resize", [BYTES], {}, "as many scales or sizes"),
        ("Resize", [BYTES, None, constant([1, np.nan], np.float32)], {}, "not positive"),
        ("Resize", [BYTES[:0], None, None, constant([1, 6])], {}, "cannot grow"),
    ],
)
@pytest.mark.parametrize("free", [False, True])
def test_arguments_that_do_not_fit_are_an_error(op, arguments, attributes, message, free):
    with pytest.raises(intarsia.InvalidInput, match=message):
        run(*node_model(op, *arguments, free=free, **attributes))
