"""Quantises a network with torchao's PT2E flow, as PyTorch's tutorials do for x86."""

from typing import Any

import torch
from torchao.quantization import pt2e
from torchao.quantization.pt2e import quantize_pt2e
from torchao.quantization.pt2e.quantizer import x86_inductor_quantizer as x86

STEPS = 3


def quantize(network: torch.nn.Module, batch: torch.Tensor, **settings: Any) -> torch.nn.Module:
    """Calibrates on random batches like `batch`, or trains on them if `is_qat`. The batch size stays free."""
    quantizer = x86.X86InductorQuantizer()
    quantizer.set_global(x86.get_default_x86_inductor_quantization_config(**settings))
    trains = settings.get("is_qat", False)
    free_batch = [{0: torch.export.Dim.DYNAMIC}]
    with torch.set_grad_enabled(trains):
        graph = torch.export.export(network.train(trains), (batch,), dynamic_shapes=free_batch).module()
        prepared = (quantize_pt2e.prepare_qat_pt2e if trains else quantize_pt2e.prepare_pt2e)(
            graph, quantizer
        )
        optimizer = torch.optim.SGD(prepared.parameters(), lr=1e-3)
        for _ in range(STEPS):
            result = prepared(torch.randn_like(batch))
            if trains:
                result.square().mean().backward()
                optimizer.step()
                optimizer.zero_grad()
    return pt2e.move_exported_model_to_eval(quantize_pt2e.convert_pt2e(prepared))
