"""Builds a model with seeded weights and exports it: `scripts/torch-python -m bench.export NAME FILE`."""

import inspect
import sys
import warnings
from pathlib import Path
from typing import Any

import torch
import torchvision
import transformers

from bench.models import MODELS, ImageModel


def perturb_vectors(network: torch.nn.Module) -> None:
    """Moves biases and norm scales off their initial zeros and ones, which would hide their being dropped."""
    for name, parameter in network.named_parameters():
        # ConvNeXt's layer scales start at 1e-6, which would hide whatever its blocks compute.
        if name.endswith("layer_scale"):
            parameter.uniform_(0.25, 1.0)
        elif parameter.dim() == 1:
            parameter += 0.1 * torch.randn_like(parameter)


def measure_batch_statistics(network: torch.nn.Module, side: int) -> None:
    """Sets each batch norm to the statistics of its input. Without them, activations vanish or blow up."""
    network.eval()
    for module in network.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.train()
            module.momentum = 1.0
    network(torch.randn(8, 3, side, side))


class MiniLM(torch.nn.Module):
    """The encoder of all-MiniLM-L6-v2, with the inputs and the output of its published ONNX file."""

    def __init__(self) -> None:
        super().__init__()
        config = transformers.BertConfig(
            hidden_size=384, num_hidden_layers=6, num_attention_heads=12, intermediate_size=1536
        )
        self.bert = transformers.AutoModel.from_config(
            config, add_pooling_layer=False, attn_implementation="eager"
        )

    def forward(self, ids: torch.Tensor, mask: torch.Tensor, types: torch.Tensor) -> torch.Tensor:
        return self.bert(input_ids=ids, attention_mask=mask, token_type_ids=types).last_hidden_state


@torch.no_grad()
def export(name: str, path: Path) -> None:
    model = MODELS[name]
    torch.manual_seed(0)
    options: dict[str, Any] = {"opset_version": 17}
    # The tracing exporter made most published files. Debian's PyTorch has no other, and no such option.
    if "dynamo" in inspect.signature(torch.onnx.export).parameters:
        options["dynamo"] = False

    if isinstance(model, ImageModel):
        network = torchvision.models.get_model(model.architecture)
        perturb_vectors(network)
        measure_batch_statistics(network, model.side)
        options |= {"output_names": ["logits"], "do_constant_folding": model.fold_norms}
        if model.free_sizes:
            options["dynamic_axes"] = {"x": {0: "batch", 2: "height", 3: "width"}, "logits": {0: "batch"}}
    else:
        network = MiniLM()
        perturb_vectors(network)
        options |= {"output_names": ["last_hidden_state"]}

    feeds = model.feeds()
    inputs = tuple(map(torch.from_numpy, feeds.values()))
    # The exporter warns of its age and of each size that it fixes.
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(network.eval(), inputs, str(path), input_names=list(feeds), **options)


if __name__ == "__main__":
    export(sys.argv[1], Path(sys.argv[2]))
