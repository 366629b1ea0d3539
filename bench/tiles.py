"""Times tile kernels on the CPU. Each row has a process, since a BLAS is set up as it loads."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

import intarsia
from bench.accuracy import assert_close
from bench.markdown import print_table
from bench.timing import median_seconds
from examples.tile.attention import attention
from examples.tile.matmul import matmul

if TYPE_CHECKING:
    from bench.settings import Settings

ROOT = Path(__file__).parent.parent
#: A short trial picks the fastest of these, which depends on the caches.
GEMM_BLOCKS = [(512, 256, 128), (258, 512, 256), (1024, 512, 256)]
Calls = tuple[Callable[[], object], Callable[[], object]]


def _random(*shape: int) -> list[np.ndarray]:
    rng = np.random.default_rng(0)
    return [rng.standard_normal(shape, np.float32) for _ in range(3)]


def _gemm(threads: int) -> Calls:
    a, b, _ = _random(1024, 1024)
    functions = [matmul.get_tir(1024, 1024, 1024, *blocks) for blocks in GEMM_BLOCKS]
    calls = [partial(intarsia.compile(each, out_idx=-1, threads=threads), a, b) for each in functions]
    return calls[np.argmin(median_seconds(calls, 1))], lambda: a @ b


def _attention(threads: int) -> Calls:
    import torch

    torch.set_num_threads(threads)
    inputs = _random(1, 8, 1024, 64)
    tensors = [torch.from_numpy(x) for x in inputs]
    kernel = intarsia.compile(attention.get_tir(1, 8, 1024, 64, 64, 64), out_idx=-1, threads=threads)
    fused = torch.nn.functional.scaled_dot_product_attention
    return lambda: kernel(*inputs), lambda: fused(*tensors, is_causal=True)


#: The calls of each row, its title, its peer, and the Python that has that peer.
ROWS = {
    "gemm": (_gemm, "GEMM, 1024 cubed", "NumPy", sys.executable),
    "attention": (
        _attention,
        "Causal attention, 8 heads of 64, 1,024 tokens",
        "PyTorch",
        ROOT / "scripts/torch-python",
    ),
}


def _measure(settings: "Settings") -> Iterator[list[object]]:
    # The peers' workers still spin between calls, but fall asleep in the pause before Intarsia's turn.
    environment = os.environ | {"KMP_BLOCKTIME": "20", "OPENBLAS_THREAD_TIMEOUT": "25"}
    # OpenBLAS falls back to AVX2 on a processor that is newer than it.
    if "avx512f" in Path("/proc/cpuinfo").read_text().split():
        environment["OPENBLAS_CORETYPE"] = "SkylakeX"
    for name, (_, title, peer, python) in ROWS.items():
        for threads in settings.threads:
            command = [str(python), "-m", "bench.tiles", name, str(threads), str(settings.seconds)]
            output = subprocess.check_output(
                command, env=environment | {"OPENBLAS_NUM_THREADS": str(threads)}
            )
            own, other = json.loads(output)
            yield [title, threads, own * 1e3, peer, other * 1e3, other / own]


def _overheads(seconds: float) -> Iterator[list[object]]:
    start = time.perf_counter()
    intarsia.compile(matmul.get_tir(1024, 1024, 1024, 128, 128, 32), out_idx=-1, target="cpu", cache=False)
    yield ["Tracing and compiling a GEMM, ms", (time.perf_counter() - start) * 1e3]
    a, b, _ = _random(4, 4)
    kernel = matmul(4, 4, 4, 4, 4, 4)
    yield ["A call on 4x4 matrices, µs", median_seconds([lambda: kernel(a, b)], seconds)[0] * 1e6]


def report(settings: "Settings") -> None:
    columns = ["Kernel", "Threads", "Intarsia, ms", "Peer", "Peer, ms", "Speed over peer"]
    print_table("Tile kernels in float32", columns, _measure(settings))
    print_table("Overheads of tile kernels", ["What", "Time"], _overheads(settings.seconds))


if __name__ == "__main__":
    calls = ROWS[sys.argv[1]][0](int(sys.argv[2]))
    assert_close([np.asarray(calls[0]())], [np.asarray(calls[1]())])
    print(json.dumps(median_seconds(calls, float(sys.argv[3]))))
