"""Quantises a float model with ONNX Runtime's tools, in the way that their guide recommends."""

import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from onnxruntime.quantization import QuantFormat, QuantType, quant_pre_process, quantize_static

from bench.models import Feeds


class _Samples:
    """What the quantiser wants of a `CalibrationDataReader`."""

    def __init__(self, samples: Iterable[Feeds]) -> None:
        self._samples = iter(samples)

    def get_next(self) -> Feeds | None:
        return next(self._samples, None)


def quantize(
    source: Path, target: Path, samples: Iterable[Feeds], signed: bool = False, **options: Any
) -> None:
    """Writes a QDQ file with int8 weights per channel. `options` go to `quantize_static`."""
    defaults = {
        "quant_format": QuantFormat.QDQ,
        "per_channel": True,
        "activation_type": QuantType.QInt8 if signed else QuantType.QUInt8,
        "weight_type": QuantType.QInt8,
    }
    with tempfile.TemporaryDirectory() as folder:
        prepared = Path(folder, "prepared.onnx")
        quant_pre_process(source, prepared, skip_symbolic_shape=True)
        quantize_static(prepared, target, _Samples(samples), **defaults | options)
