"""The models of the benchmark and tests, and their inputs. `python -m bench.models NAME` prints a path."""

import functools
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

ROOT = Path(__file__).resolve().parent.parent
MODEL_FOLDER = ROOT / "build" / "models"
CALIBRATION_IMAGES = 8

Feeds = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class ImageModel:
    """A torchvision classifier with seeded weights."""

    title: str
    #: The name that `torchvision.models.get_model` knows it by.
    architecture: str
    #: Whether the file leaves the batch, height and width free.
    free_sizes: bool = False
    #: Whether the exporter folds each batch norm into its convolution.
    fold_norms: bool = True
    #: The height and width that it is exported for.
    side: int = 224

    def feeds(self, batch: int = 1, height: int = 0, width: int = 0, seed: int = 0) -> Feeds:
        shape = (batch, 3, height or self.side, width or self.side)
        return {"x": np.random.default_rng(seed).standard_normal(shape, dtype=np.float32)}


@dataclass(frozen=True)
class QuantizedModel:
    """An image model after ONNX Runtime's static quantiser: a QDQ file with int8 weights per channel."""

    title: str
    #: The row of `MODELS` that is quantised.
    source: str
    #: Whether the activations are int8 and not uint8.
    signed: bool = False

    def feeds(self, batch: int = 1, height: int = 0, width: int = 0, seed: int = 0) -> Feeds:
        source = MODELS[self.source]
        assert isinstance(source, ImageModel)
        return source.feeds(batch, height, width, seed)


@dataclass(frozen=True)
class TextModel:
    """A BERT encoder: trained if it names a repository of the model hub, else MiniLM with seeded weights."""

    title: str
    repository: str | None = None
    file: str = "onnx/model.onnx"

    def feeds(self, batch: int = 1, length: int = 128) -> Feeds:
        """The first row is full; the others end in a random amount of masked padding."""
        random = np.random.default_rng(0)
        lengths = np.append(length, random.integers(1, length + 1, batch - 1))
        mask = (np.arange(length) < lengths[:, None]).astype(np.int64)
        return {
            # BERT's vocabulary holds its words from 1000 on; 0 is the padding token.
            "input_ids": random.integers(1000, 30000, (batch, length)) * mask,
            "attention_mask": mask,
            "token_type_ids": np.zeros_like(mask),
        }


HUB_MINILM = TextModel("all-MiniLM-L6-v2", "Xenova/all-MiniLM-L6-v2")

MODELS: dict[str, ImageModel | QuantizedModel | TextModel] = {
    "shufflenet_v2": ImageModel("ShuffleNetV2 x1.0", "shufflenet_v2_x1_0"),
    "mobilenet_v2": ImageModel("MobileNetV2", "mobilenet_v2"),
    "resnet50": ImageModel("ResNet-50", "resnet50"),
    "minilm": TextModel("MiniLM"),
    "resnet18": ImageModel("ResNet-18", "resnet18"),
    "mobilenet_v3": ImageModel("MobileNetV3-Large", "mobilenet_v3_large"),
    "efficientnet_b0": ImageModel("EfficientNet-B0", "efficientnet_b0"),
    "densenet121": ImageModel("DenseNet-121", "densenet121"),
    "convnext_tiny": ImageModel("ConvNeXt-T", "convnext_tiny"),
    "minilm_hub": HUB_MINILM,
    "shufflenet_v2_free": ImageModel("ShuffleNetV2, free sizes", "shufflenet_v2_x1_0", free_sizes=True),
    "resnet18_bn": ImageModel("ResNet-18, norms unfolded", "resnet18", fold_norms=False),
    "shufflenet_v2_wide": ImageModel("ShuffleNetV2 x1.5, 160x160", "shufflenet_v2_x1_5", side=160),
    "mobilenet_v2_192": ImageModel("MobileNetV2, 192x192", "mobilenet_v2", side=192),
    "shufflenet_v2_int8": QuantizedModel("ShuffleNetV2 x1.0 int8", "shufflenet_v2"),
    "mobilenet_v2_int8": QuantizedModel("MobileNetV2 int8", "mobilenet_v2"),
    "resnet50_int8": QuantizedModel("ResNet-50 int8", "resnet50"),
    "shufflenet_v2_wide_int8": QuantizedModel("ShuffleNetV2 x1.5 int8, 160x160", "shufflenet_v2_wide"),
    "mobilenet_v2_signed_int8": QuantizedModel("MobileNetV2 signed int8, 192x192", "mobilenet_v2_192", True),
    "shufflenet_v2_free_int8": QuantizedModel("ShuffleNetV2 int8, free sizes", "shufflenet_v2_free"),
    "minilm_hub_int8": TextModel("all-MiniLM-L6-v2 int8", HUB_MINILM.repository, "onnx/model_quantized.onnx"),
}

#: The models of the headline table.
MAIN_MODELS = ("shufflenet_v2", "mobilenet_v2", "resnet50", "minilm")


@functools.cache
def model_path(name: str) -> Path:
    """The ONNX file of a row of `MODELS`, which is downloaded or exported on first use."""
    model = MODELS[name]
    if isinstance(model, TextModel) and model.repository:
        # In a process of its own, so that the client does not count towards the memory of a measured one.
        script = "import sys, huggingface_hub as hub; print(hub.hf_hub_download(*sys.argv[1:]))"
        command = [sys.executable, "-c", script, model.repository, model.file]
        return Path(subprocess.check_output(command, text=True).strip())
    path = MODEL_FOLDER / f"{name}.onnx"
    if not path.exists():
        # An interrupted export must not leave a file that passes for a finished one.
        partial = path.with_suffix(".partial")
        partial.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(model, QuantizedModel):
            from bench.quantize import quantize

            samples = (model.feeds(seed=seed) for seed in range(1, 1 + CALIBRATION_IMAGES))
            quantize(model_path(model.source), partial, samples, signed=model.signed)
        else:
            subprocess.run(
                ["scripts/torch-python", "-m", "bench.export", name, partial], cwd=ROOT, check=True
            )
        partial.rename(path)
    return path


if __name__ == "__main__":
    print(model_path(sys.argv[1]))
