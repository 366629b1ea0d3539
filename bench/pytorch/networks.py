"""Networks of many families, with seeded weights, and small where the family has a configuration."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import torch
import torchvision
import transformers

from bench.export import measure_batch_statistics, perturb_vectors

VOCABULARY = 1000


class Example(NamedTuple):
    network: torch.nn.Module
    arguments: tuple[torch.Tensor, ...] = ()
    keywords: dict[str, Any] = {}  # noqa: RUF012

    def call(self, network: Callable[..., Any]) -> Any:
        return network(*self.arguments, **self.keywords)


def image(side: int = 64, batch: int = 2) -> torch.Tensor:
    return torch.randn(batch, 3, side, side)


def tokens(length: int = 19, batch: int = 2) -> dict[str, torch.Tensor]:
    """The last sequence is padded."""
    mask = torch.ones(batch, length, dtype=torch.int64)
    mask[-1, length * 3 // 4 :] = 0
    return {"input_ids": torch.randint(3, VOCABULARY, (batch, length)), "attention_mask": mask}


def vision(name: str, side: int = 64, batch: int = 2, **options: Any) -> Example:
    return Example(torchvision.models.get_model(name, **options), (image(side, batch),))


def hub(name: str, keywords: dict[str, Any], **options: Any) -> Example:
    """A class of the package transformers."""
    kind = getattr(transformers, name)
    return Example(kind(kind.config_class(**options)), (), keywords)


_ENCODER = {"hidden_size": 64, "num_hidden_layers": 2, "num_attention_heads": 4, "intermediate_size": 160}
_TEXT = _ENCODER | {"vocab_size": VOCABULARY}
_SPECIAL_TOKENS = {"pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}


def _vit() -> Example:
    network = torchvision.models.VisionTransformer(
        64, 8, num_layers=2, num_heads=4, hidden_dim=64, mlp_dim=160
    )
    network.heads.head.reset_parameters()  # It starts as zeros.
    return Example(network, (image(),))


def _swin() -> Example:
    """The windows are shifted, and do not divide the image."""
    return Example(torchvision.models.SwinTransformer([4, 4], 32, [2, 2], [2, 4], [7, 7]), (image(),))


def _segformer() -> Example:
    return hub("SegformerForSemanticSegmentation", {"pixel_values": image()}, depths=[1, 1, 1, 1])


def _dpt() -> Example:
    options = _ENCODER | {"num_hidden_layers": 4, "backbone_out_indices": [0, 1, 2, 3], "image_size": 96}
    neck = {"neck_hidden_sizes": [16, 24, 32, 64], "fusion_hidden_size": 32, "initializer_range": 0.1}
    return hub("DPTForDepthEstimation", {"pixel_values": image()}, **options, **neck)


def _deberta() -> Example:
    relative = {"relative_attention": True, "position_buckets": 8, "pos_att_type": ["p2c", "c2p"]}
    return hub("DebertaV2Model", tokens(), **_TEXT, **relative)


def _t5() -> Example:
    inputs = tokens() | {"decoder_input_ids": tokens(7)["input_ids"]}
    sizes = {"d_model": 64, "d_kv": 16, "d_ff": 160, "num_layers": 2, "num_heads": 4}
    return hub("T5ForConditionalGeneration", inputs, vocab_size=VOCABULARY, **sizes)


def _whisper() -> Example:
    inputs = {"input_features": torch.randn(2, 80, 100), "decoder_input_ids": tokens(7)["input_ids"]}
    half = {"layers": 2, "attention_heads": 4, "ffn_dim": 160}
    sizes = {f"{part}_{name}": size for part in ("encoder", "decoder") for name, size in half.items()}
    sizes |= {"vocab_size": VOCABULARY, "d_model": 64, "max_source_positions": 50}
    return hub(
        "WhisperForConditionalGeneration", inputs, **sizes, **_SPECIAL_TOKENS, decoder_start_token_id=1
    )


def _wav2vec2() -> Example:
    return hub("Wav2Vec2Model", {"input_values": torch.randn(2, 4000)}, **_ENCODER, conv_dim=[32] * 7)


def _clip() -> Example:
    towers = {"text_config": _TEXT | _SPECIAL_TOKENS, "vision_config": _ENCODER | {"image_size": 64}}
    return hub("CLIPModel", tokens() | {"pixel_values": image()}, **towers)


ARCHITECTURES: dict[str, Callable[[], Example]] = {
    "resnet": partial(vision, "resnet18"),
    "shufflenet": partial(vision, "shufflenet_v2_x0_5"),
    "efficientnet": partial(vision, "efficientnet_b0"),
    "googlenet": partial(vision, "googlenet", aux_logits=False, init_weights=False, transform_input=True),
    "convnext": lambda: hub("ConvNextV2Model", {"pixel_values": image()}, depths=[1, 1, 1, 1]),
    "vgg": partial(vision, "vgg11", side=96),
    "vit": _vit,
    "swin": _swin,
    "deeplabv3": partial(vision, "deeplabv3_mobilenet_v3_large", side=97, weights_backbone=None),
    "segformer": _segformer,
    "dpt": _dpt,
    "bert": lambda: hub("BertModel", tokens(), **_TEXT),
    "deberta": _deberta,
    "gpt2": lambda: hub("GPT2LMHeadModel", tokens(), **_TEXT, **_SPECIAL_TOKENS),
    "t5": _t5,
    "llama": lambda: hub("LlamaForCausalLM", tokens(), **_TEXT, num_key_value_heads=2),
    "mamba": lambda: hub("MambaModel", tokens(7), vocab_size=VOCABULARY, hidden_size=64, num_hidden_layers=2),
    "whisper": _whisper,
    "wav2vec2": _wav2vec2,
    "clip": _clip,
}


@torch.no_grad()
def build(make: Callable[[], Example]) -> Example:
    """In evaluation mode, with each batch norm set to the statistics of its input."""
    torch.manual_seed(0)
    example = make()
    perturb_vectors(example.network)
    if any(isinstance(module, torch.nn.BatchNorm2d) for module in example.network.modules()):
        (pixels,) = [*example.arguments, *example.keywords.values()]
        measure_batch_statistics(example.network, pixels.shape[-1])
    example.network.eval()
    return example
