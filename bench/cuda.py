"""Times tile kernels on an NVIDIA GPU, beside cuBLAS and PyTorch's attention. It needs PyTorch with CUDA."""

import argparse
import statistics
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

import intarsia
from bench.markdown import print_table
from examples.tile.attention import attention
from examples.tile.dequantize_gemv import GROUP, PER_WORD, ZERO_POINT, dequantize_gemv
from examples.tile.matmul import matmul

ROUNDS = 7
CALLS = 16
Arguments = Sequence[Sequence[Any]]


@dataclass(frozen=True)
class Contest:
    title: str
    #: From a configuration to a kernel, and the configurations of which the fastest counts.
    kernel: Callable[..., Any]
    configurations: Sequence[Sequence[int]]
    #: Sets of arguments, which the calls go through. Where memory sets the pace, they do not fit the cache.
    arguments: Arguments
    expected: Any
    peers: Mapping[str, tuple[Callable[..., Any], Arguments]]


def _random(*shape: int) -> Any:
    return torch.randn(shape, device="cuda", dtype=torch.float16)


def gemm(m: int, n: int, k: int) -> Contest:
    a, b = _random(m, k), _random(k, n)
    blocks = [(128, 256, 64, 4, 256), (256, 128, 64, 4, 256), (128, 128, 64, 3, 256), (128, 128, 64, 3, 128)]
    kernel = partial(matmul, m, n, k, dtype="float16", staged=True)
    return Contest(
        f"GEMM, {m} x {n} x {k}",
        kernel,
        blocks,
        [(a, b)],
        a.float() @ b.float(),
        {"cuBLAS": (torch.matmul, [(a, b)])},
    )


def gemv(n: int, k: int) -> Contest:
    x, scales = _random(k), _random(n, k // GROUP) / 8
    words = [
        torch.randint(-(2**31), 2**31, (n, k // PER_WORD), device="cuda", dtype=torch.int32) for _ in range(8)
    ]
    nibbles = (words[0][..., None] >> 4 * torch.arange(PER_WORD, device="cuda") & 15).reshape(n, k)
    expected = (nibbles - ZERO_POINT) * scales.float().repeat_interleave(GROUP, 1) @ x.float()
    peers = {"cuBLAS, 16-bit weights": (functional.linear, [(x[None], _random(n, k)) for _ in range(2)])}
    kernel = partial(dequantize_gemv, n, k, dtype="float16")
    blocks = [(8, 256), (4, 256), (16, 256), (8, 128), (4, 128), (4, 64), (8, 64), (4, 32), (2, 32)]
    return Contest(
        f"4-bit GEMV, {n} x {k}", kernel, blocks, [(x, each, scales) for each in words], expected, peers
    )


def causal_attention(*shape: int) -> Contest:
    def fused(backend: Any, *tensors: Any) -> Any:
        with sdpa_kernel(backend):
            return functional.scaled_dot_product_attention(*tensors, is_causal=True)

    arguments = [[_random(*shape) for _ in range(3)]]
    backends = {"PyTorch, flash": SDPBackend.FLASH_ATTENTION, "PyTorch, cuDNN": SDPBackend.CUDNN_ATTENTION}
    return Contest(
        f"Causal attention, {' x '.join(map(str, shape))}",
        partial(attention, *shape, dtype="float16"),
        [(128, 128, 2, 256), (128, 64, 2, 256), (64, 64, 2, 128), (64, 128, 2, 128)],
        arguments,
        fused(SDPBackend.FLASH_ATTENTION, *arguments[0]),
        {name: (partial(fused, backend), arguments) for name, backend in backends.items()},
    )


CONTESTS: dict[str, list[Callable[[], Contest]]] = {
    "gemm": [
        partial(gemm, 4096, 4096, 4096),
        partial(gemm, 4096, 4096, 961),
        partial(gemm, 3000, 5000, 2000),
    ],
    "gemv": [partial(gemv, 8192, 8192), partial(gemv, 14336, 4096)],
    "attention": [partial(causal_attention, 4, 16, 4096, 128), partial(causal_attention, 4, 32, 2048, 64)],
}


def median_microseconds(entrants: Sequence[tuple[Callable[..., Any], Arguments]]) -> list[float]:
    """Each entrant's calls are one CUDA graph, so that no host time counts. The graphs take turns."""
    graphs = [torch.cuda.CUDAGraph() for _ in entrants]
    for graph, (call, arguments) in zip(graphs, entrants, strict=True):
        call(*arguments[0])
        with torch.cuda.graph(graph):
            for number in range(CALLS):
                call(*arguments[number % len(arguments)])
    samples: list[list[float]] = [[] for _ in graphs]
    for _ in range(ROUNDS):
        for graph, times in zip(graphs, samples, strict=True):
            time.sleep(0.02)  # Or the card would still be slowed by the power that the last graph drew.
            start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
            graph.replay()
            start.record()
            graph.replay()
            end.record()
            end.synchronize()
            times.append(start.elapsed_time(end) * 1e3 / CALLS)
    return [statistics.median(times) for times in samples]


def measure(contest: Contest, shows_all: bool) -> Iterator[list[object]]:
    kernels = [contest.kernel(*configuration) for configuration in contest.configurations]
    for kernel in kernels:
        error = (kernel(*contest.arguments[0]) - contest.expected).abs().max()
        if not error <= 2e-3 * contest.expected.abs().max():
            raise intarsia.InternalError(f"{contest.title} is off by {error}")
    times = median_microseconds(
        [*((kernel, contest.arguments) for kernel in kernels), *contest.peers.values()]
    )
    ranked = sorted(zip(times, contest.configurations, strict=False))
    for own, configuration in ranked if shows_all else ranked[:1]:
        for peer, other in zip(contest.peers, times[len(kernels) :], strict=True):
            yield [contest.title, " ".join(map(str, configuration)), own, peer, other, other / own]


def main() -> None:
    parser = argparse.ArgumentParser("python -m bench.cuda", description=__doc__)
    parser.add_argument("--kernels", nargs="+", choices=CONTESTS, default=list(CONTESTS))
    parser.add_argument(
        "--all", action="store_true", help="show every configuration, and not only the fastest"
    )
    arguments = parser.parse_args()
    print(f"{torch.cuda.get_device_name()}. PyTorch {torch.__version__}.")
    columns = ["Kernel", "Configuration", "Intarsia, µs", "Peer", "Peer, µs", "Speed over peer"]
    contests = (make() for name in arguments.kernels for make in CONTESTS[name])
    print_table(
        "Tile kernels in float16", columns, (row for each in contests for row in measure(each, arguments.all))
    )


if __name__ == "__main__":
    main()
