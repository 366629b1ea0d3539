"""Layers that run as one kernel, a row at a time, because the tensors between them pass half the cache."""

from pathlib import Path

import numpy as np
import onnx
import pytest
from networks import Network
from op_models import onnx_runtime, random_array

import intarsia
from bench.accuracy import assert_close, bits
from bench.repeatability import THREAD_COUNTS

# A named target has the same cache on every machine, and so the same chains.
TARGET = "cpu:avx2"
IMAGE = (1, 8, 91, 94)
WIDE = 72


def bottleneck(middle):
    """Expands, applies `middle` and projects."""
    return lambda net: net.conv(net.add("Relu", middle(net, net.conv_relu(net.x, WIDE))), 10)


def depthwise(size=3, **attributes):
    return bottleneck(lambda net, x: net.depthwise(x, size, **attributes))


def pooling(op, **attributes):
    return bottleneck(lambda net, x: net.add(op, x, kernel_shape=[3, 3], **attributes))


def normalize_channels(net, x):
    last = net.add("Transpose", net.depthwise(x), perm=[0, 2, 3, 1])
    normal = net.add("LayerNormalization", last, net.weights(WIDE), net.weights(WIDE))
    return net.add("Transpose", normal, perm=[0, 3, 1, 2])


def two_windows(net, x):
    return net.depthwise(net.depthwise(x, strides=[2, 1], pads=[0, 1, 1, 1]), 5)


NETWORKS = {
    "plain": depthwise(),
    "strided": depthwise(strides=[2, 2]),
    "stride_skips_rows": depthwise(2, strides=[3, 1]),
    "dilated": depthwise(dilations=[3, 2], pads=[3, 2, 3, 2]),
    "uneven_padding": depthwise(5, pads=[0, 3, 4, 1]),
    "rows_of_padding_alone": depthwise(pads=[5, 1, 4, 1]),
    "max_pool": pooling("MaxPool", strides=[2, 2], ceil_mode=1),
    "average_pool": pooling("AveragePool", pads=[1, 1, 1, 1]),
    "normalization": bottleneck(normalize_channels),
    "two_windows": bottleneck(two_windows),
}


@pytest.fixture(autouse=True)
def needs_avx2():
    if "avx2" not in Path("/proc/cpuinfo").read_text().split():
        pytest.skip("this processor has no AVX2")


def check_chain(model, *calls, target=TARGET):
    """The model must be one chain, with the same bits on any number of threads."""
    chained = [intarsia.compile(model, target=target, threads=threads) for threads in THREAD_COUNTS]
    apart = intarsia.compile(model, target=target, disable=["chain"])
    for feeds in calls:
        results = [compiled.run(feeds) for compiled in chained for _ in range(2)]
        assert_close(results[0], onnx_runtime(model, feeds))
        assert_close(results[0], apart.run(feeds))
        assert len(set(map(bits, results))) == 1

    def working(compiled):
        return [kernel["name"] for kernel in compiled.plan()["kernels"] if kernel["flops"] > 0]

    assert len(working(chained[0])) == 1
    assert len(working(apart)) >= 3


@pytest.mark.parametrize("name", NETWORKS)
def test_fixed_sizes(name, rng):
    net = Network(rng, IMAGE)
    check_chain(net.model(NETWORKS[name](net)), net.feeds)


def test_a_batch_on_the_widest_vectors(rng):
    """Threads start and stop in the middle of images."""
    net = Network(rng, (5, 8, 61, 126))
    check_chain(net.model(NETWORKS["strided"](net)), net.feeds, target="cpu")


@pytest.mark.parametrize("name", ["plain", "strided", "dilated", "max_pool", "normalization"])
def test_free_sizes(name, rng):
    """Large and small alternate, and some images have fewer rows than there are threads."""
    net = Network(rng, IMAGE)
    sizes = [(1, 91, 94), (3, 3, 3), (2, 4, 301), (3, 150, 5), (0, 9, 9)]
    calls = [{"x": random_array(rng, (batch, 8, height, width))} for batch, height, width in sizes]
    check_chain(net.model(NETWORKS[name](net), free=(0, 2, 3)), *calls)


def test_padding_the_batch_reads_no_image_past_the_last(rng, command, tmp_path):
    """In a process of its own, and with so much padding that such reads would fault."""
    net = Network(rng, (2, 8, 64, 64))
    model = net.model(net.add("Pad", net.conv_relu(net.x, 32), [0, 0, 0, 0, 126, 0, 0, 0]))
    onnx.save(model, tmp_path / "model.onnx")
    np.save(tmp_path / "x.npy", net.feeds["x"])
    command(f"run model.onnx --target {TARGET} --input x=x.npy --output results")
    assert_close([np.load(path) for path in tmp_path.glob("results/*.npy")], onnx_runtime(model, net.feeds))
