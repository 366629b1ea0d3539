"""Compiles networks of twenty families through torch.compile, and compares them with eager PyTorch."""

import argparse
import sys
import time
from collections.abc import Iterator

import torch

import intarsia
from bench.markdown import print_table
from bench.pytorch.networks import ARCHITECTURES, build
from bench.pytorch.precision import share_of_tolerance


@torch.no_grad()
def check(name: str, dynamic: bool = False) -> tuple[int, float, float]:
    """The number of graphs, the seconds of the first call, and the largest error over its tolerance."""
    torch.compiler.reset()
    example = build(ARCHITECTURES[name])
    compiled = torch.compile(example.network, backend="intarsia", dynamic=dynamic, options={"cache": False})
    earlier, start = len(intarsia.torch.plans()), time.perf_counter()
    result = example.call(compiled)
    seconds = time.perf_counter() - start
    return len(intarsia.torch.plans()) - earlier, seconds, share_of_tolerance(result, example)


def main() -> None:
    parser = argparse.ArgumentParser("scripts/torch-python -m bench.pytorch.check", description=__doc__)
    parser.add_argument("--models", nargs="+", choices=ARCHITECTURES, default=list(ARCHITECTURES))
    parser.add_argument("--dynamic", action="store_true", help="leave the sizes of the inputs free")
    arguments = parser.parse_args()
    failed = []

    def rows() -> Iterator[list[object]]:
        for name in arguments.models:
            try:
                graphs, seconds, share = check(name, arguments.dynamic)
            except intarsia.Error as error:
                print(f"{name}: {error}", file=sys.stderr)
                failed.append(name)
                continue
            if graphs == 0 or share > 1:
                failed.append(name)
            yield [name, graphs, seconds, share]

    print_table(
        "Against eager PyTorch", ["Network", "Graphs", "First call, s", "Error over tolerance"], rows()
    )
    if failed:
        sys.exit(f"failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
