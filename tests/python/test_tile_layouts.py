"""Layouts as objects, the vector shapes that follow from them, and what the simulator says about them."""

import inspect
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import intarsia
import intarsia.language as T
from examples.tile.dequantize_gemm import dequantize_gemm
from intarsia.layout import Fragment, Layout, make_swizzled_layout


def line_of(function, text):
    lines, first = inspect.getsourcelines(function)
    (number,) = (number for number, line in enumerate(lines, first) if text in line)
    return f"{inspect.getsourcefile(function)}:{number}"


def test_layouts_are_called_on_integers():
    layout = Layout((4, 8), lambda i, j: [i, j ^ i])
    assert (layout(3, 5), layout.get_output_shape()) == ((3, 6), [4, 8])
    assert Layout((8, 4), lambda j, i: layout(i, j))(5, 3) == (3, 6)
    with pytest.raises(intarsia.InvalidInput, match=r"a point in \(4, 8\)"):
        layout(4, 0)


def test_fragments_give_a_thread_and_a_register():
    def thread(i, j):
        return i % 8 * 4 + j // 2

    def register(i, j):
        return i // 8 * 2 + j % 2

    for fragment in [
        Fragment((16, 8), forward_fn=lambda i, j: (thread(i, j), register(i, j))),
        Fragment((16, 8), forward_thread_fn=thread, forward_index_fn=lambda i, j: [i // 8, j % 2]),
        Fragment((16, 8), forward_thread_fn=thread),
    ]:
        assert (fragment.get_thread_size(), fragment.get_output_shape()) == (32, [4])
        assert all(fragment(i, j) == (thread(i, j), register(i, j)) for i, j in np.ndindex(16, 8))
    assert Fragment(4, lambda i, copy: (copy * 4 + i, 0), replicate=2)(1, replica=1) == (5, 0)


@pytest.mark.parametrize("shape", [(8, 64), (8, 32), (8, 24), (3, 5)])
def test_a_swizzle_permutes_each_row_and_draws_itself(shape):
    layouts = []

    @T.prim_func
    def main():
        with T.Kernel(1):
            layouts.append(make_swizzled_layout(T.alloc_shared(shape, "float16")))

    (layout,) = layouts
    offsets = np.ravel_multi_index(np.transpose([layout(*point) for point in np.ndindex(shape)]), shape)
    assert_array_equal(np.sort(offsets.reshape(shape)).ravel(), np.arange(offsets.size))
    if shape[1] % 8 == 0:
        assert len(set(offsets[:: shape[1]] // 8 % 8)) == 8
    title, *labels = (text.text for text in ElementTree.fromstring(layout._repr_svg_()).findall("{*}text"))
    assert (title, labels) == (repr(layout), [str(offset) for offset in offsets])


def test_a_drawing_is_cropped_and_escaped():
    class Named(Fragment):
        def __repr__(self):
            return "<script>&"

    drawing = ElementTree.fromstring(Named((128, 128), lambda i, j: (i, j))._repr_svg_())
    assert drawing.find("{*}text").text == "The first 32 x 64 of <script>&"


@pytest.mark.parametrize(
    ("group", "padding", "widths"),
    [(4, 0, [4, 4]), (1, 0, [1] * 8), (2, 0, [2] * 4), (8, 0, [8]), (8, 2, [8])],
)
def test_a_vector_of_8_is_stored_as_its_swizzle_allows(group, padding, widths):
    kernel = dequantize_gemm(64, 64, 64, group=group, padding=padding)
    origin = line_of(dequantize_gemm.function, "= own_weights[v]")
    lowered = kernel.get_kernel_source("kernel").splitlines()
    accesses = re.findall(
        r"(load|store)\.\w+ (?:\(\w+ < (\d+)\))?", "".join(op for op in lowered if f'"{origin}"' in op)
    )
    assert [(kind, int(lanes or 1)) for kind, lanes in accesses] == [
        ("load", 8),
        *(("store", w) for w in widths),
    ]


def transpose(is_swizzled=False, waits=True):
    @T.prim_func
    def main(X: T.Tensor((32, 32)), Y: T.Tensor((32, 32))):
        with T.Kernel(1, threads=32):
            tile = T.alloc_shared((32, 32), "float32")
            if is_swizzled:
                T.annotate_layout({tile: make_swizzled_layout(tile)})
            thread = T.get_thread_binding()
            for i in T.serial(32):
                tile[i, thread] = X[i, thread]
            if waits:
                T.sync_threads()
            for j in T.serial(32):
                Y[j, thread] = tile[thread, j]

    return main


X = np.arange(1024, dtype=np.float32).reshape(32, 32)


def test_the_simulator_reports_the_race_when_a_barrier_is_removed():
    by_hand = {
        "simulate": True,
        "pass_configs": {intarsia.PassConfigKey.TL_DISABLE_THREAD_STORAGE_SYNC: True},
    }
    assert_array_equal(intarsia.compile(transpose(), -1, **by_hand)(X), X.T)
    assert_array_equal(intarsia.compile(transpose(waits=False), -1, simulate=True)(X), X.T)
    with pytest.raises(intarsia.InvalidInput, match="race") as raised:
        intarsia.compile(transpose(waits=False), -1, **by_hand)(X)
    assert line_of(transpose, "= X[i, thread]") in str(raised.value)
    assert line_of(transpose, "= tile[thread, j]") in str(raised.value)


@pytest.mark.parametrize(("is_swizzled", "conflicts"), [(False, 32 * 31), (True, 0)])
def test_a_column_read_conflicts_unless_it_is_swizzled(is_swizzled, conflicts):
    kernel = intarsia.compile(transpose(is_swizzled), -1, simulate=True)
    assert_array_equal(kernel(X), X.T)
    assert kernel.report()["bank_conflicts"] == conflicts


def test_the_simulator_reports_a_read_of_what_was_never_written():
    def main(Y: T.Tensor(4)):
        with T.Kernel(1, threads=4):
            forgotten = T.alloc_shared(4, "float32")
            T.copy(forgotten, Y)

    with pytest.raises(intarsia.InvalidInput, match=re.escape(line_of(main, "T.copy"))):
        intarsia.compile(T.prim_func(main), 0, simulate=True)()
