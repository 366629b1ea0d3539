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

    def feeds(self, batch: int = 1, height: int = 224, width: int = 224) -> Feeds:
        random = np.random.default_rng(0)
        return {"x": random.standard_normal((batch, 3, height, width), dtype=np.float32)}


@dataclass(frozen=True)
class TextModel:
    """A BERT encoder: trained if it names a repository of the model hub, else MiniLM with seeded weights."""

    title: str
    repository: str | None = None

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

MODELS: dict[str, ImageModel | TextModel] = {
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
}

#: The models of the headline table.
MAIN_MODELS = ("shufflenet_v2", "mobilenet_v2", "resnet50", "minilm")


@functools.cache
def model_path(name: str) -> Path:
    """The ONNX file of a row of `MODELS`, which is downloaded or exported on first use."""
    model = MODELS[name]
    if isinstance(model, TextModel) and model.repository:
        # Imported here, so that it does not count towards the memory of a measured process.
        from huggingface_hub import hf_hub_download

        return Path(hf_hub_download(model.repository, "onnx/model.onnx"))
    path = MODEL_FOLDER / f"{name}.onnx"
    if not path.exists():
        subprocess.run(["scripts/torch-python", "-m", "bench.export", name, path], cwd=ROOT, check=True)
    return path


if __name__ == "__main__":
    print(model_path(sys.argv[1]))
