"""What odd channel counts cost: their time per multiply, over that of a round count."""

import itertools
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import onnx.parser
from onnx.numpy_helper import from_array

import intarsia
from bench.markdown import print_table
from bench.settings import Settings
from bench.timing import median_seconds

SIDE = 28
#: The input and output channels of an odd convolution, and of a round one.
PAIRS = [((961, 256), (960, 256)), ((961, 961), (960, 960)), ((58, 58), (64, 64))]

QUANTIZED = "QLinearConv(x, step, zero, w, step, w_zero, y_step, zero)"
#: For each kind of convolution: the type of its input and output as ONNX's text spells it, its node, and its
#: largest weight. With weights of 7 bits, every processor takes four terms at a time.
KINDS = {
    "float32": ("float", "Conv(x, w)", 127),
    "int8": ("uint8", QUANTIZED, 127),
    "int8, weights of 7 bits": ("uint8", QUANTIZED, 64),
}


def _convolution(kind: str, inputs: int, outputs: int, settings: Settings) -> Callable[[], object]:
    element, node, most = KINDS[kind]
    model = onnx.parser.parse_model(f"""
        <ir_version: 8, opset_import: ["": 17]>
        conv ({element}[1, {inputs}, {SIDE}, {SIDE}] x) => ({element}[1, {outputs}, {SIDE}, {SIDE}] y)
        <float step = {{0.02}}, float y_step = {{0.2}}, uint8 zero = {{120}}, int8 w_zero = {{0}}> {{
            y = {node}
        }}
    """)
    rng = np.random.default_rng(0)
    x, w = rng.uniform(0, 255, (1, SIDE, SIDE, inputs)), rng.uniform(-most, most, (outputs, inputs, 1, 1))
    x_type, w_type = ("uint8", "int8") if node == QUANTIZED else (kind, kind)
    model.graph.initializer.append(from_array(w.astype(w_type), "w"))
    compiled = intarsia.compile(
        model,
        target=settings.intarsia.target,
        disable=settings.intarsia.disable,
        threads=min(settings.threads),
        io_layouts={"x": "NHWC", "y": "NHWC"},
    )
    return partial(compiled.run, {"x": x.astype(x_type)})


def _measure(settings: Settings) -> Iterator[list[object]]:
    for kind, (odd, even) in itertools.product(KINDS, PAIRS):
        calls = [_convolution(kind, *channels, settings) for channels in (odd, even)]
        own, other = median_seconds(calls, settings.seconds)
        ratio = own / np.prod(odd) / (other / np.prod(even))
        yield [
            kind,
            f"{odd[0]} to {odd[1]}",
            own * 1e6,
            f"{even[0]} to {even[1]}",
            other * 1e6,
            f"{ratio:.3f}",
        ]


def report(settings: Settings) -> None:
    columns = ["Type", "Channels", "µs", "Round channels", "µs", "Time per multiply, odd over round"]
    print_table(f"A 1x1 convolution of a {SIDE}x{SIDE} image, channels last", columns, _measure(settings))
