"""What odd channel counts cost: their time per multiply, over that of a round count."""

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


def _convolution(inputs: int, outputs: int, threads: int) -> Callable[[], object]:
    model = onnx.parser.parse_model(f"""
        <ir_version: 8, opset_import: ["": 17]>
        conv (float[1, {inputs}, {SIDE}, {SIDE}] x) => (float[1, {outputs}, {SIDE}, {SIDE}] y) {{
            y = Conv(x, w)
        }}
    """)
    rng = np.random.default_rng(0)
    model.graph.initializer.append(from_array(rng.standard_normal((outputs, inputs, 1, 1), np.float32), "w"))
    compiled = intarsia.compile(model, threads=threads, io_layouts={"x": "NHWC", "y": "NHWC"})
    return partial(compiled.run, {"x": rng.standard_normal((1, SIDE, SIDE, inputs), np.float32)})


def _measure(settings: Settings) -> Iterator[list[object]]:
    for odd, even in PAIRS:
        calls = [_convolution(*channels, min(settings.threads)) for channels in (odd, even)]
        own, other = median_seconds(calls, settings.seconds)
        ratio = own / np.prod(odd) / (other / np.prod(even))
        yield [f"{odd[0]} to {odd[1]}", own * 1e6, f"{even[0]} to {even[1]}", other * 1e6, f"{ratio:.3f}"]


def report(settings: Settings) -> None:
    columns = ["Channels", "µs", "Round channels", "µs", "Time per multiply, odd over round"]
    print_table(f"A 1x1 convolution of a {SIDE}x{SIDE} image, channels last", columns, _measure(settings))
