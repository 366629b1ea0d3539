"""The networks that are timed. Images are channels-last, which suits Inductor best."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import torch

from bench.pytorch.networks import Example, build, hub, image, tokens, vision
from bench.pytorch.quantization import quantize

SIDE = 224


@dataclass(frozen=True)
class Workload:
    title: str
    make: Callable[[], Example]
    batch: int = 1
    quantized: bool = False

    def example(self) -> Example:
        example: Example = build(self.make)
        if example.keywords:
            return example
        network = quantize(example.network, image(SIDE), is_qat=True) if self.quantized else example.network
        return Example(network, (image(SIDE, self.batch).contiguous(memory_format=torch.channels_last),))


_shufflenet = partial(vision, "shufflenet_v2_x1_0", SIDE)

WORKLOADS = {
    "shufflenet_qat": Workload("ShuffleNetV2, QAT int8", _shufflenet, batch=128, quantized=True),
    "shufflenet": Workload("ShuffleNetV2", _shufflenet),
    "resnet50": Workload("ResNet-50", partial(vision, "resnet50", SIDE)),
    "bert": Workload("BERT-base, 128 tokens", lambda: hub("BertModel", tokens(128, batch=1))),
}
