"""Runs random tile kernels, compares them with NumPy, and prints failures as small tests."""

import sys

from fuzz.command import make_parser, run
from fuzz.tile.fuzzer import tile_fuzzer
from fuzz.tile.generate import NVRTC_EVERY, TARGETS


def main() -> int:
    parser = make_parser("fuzz.tile", __doc__)
    parser.add_argument(
        "--targets",
        nargs="+",
        default=TARGETS,
        help="targets to run on, such as cuda; `simulator`, which is CUDA's and WebGPU's by turns; "
        f"or `nvrtc`, which compiles every {NVRTC_EVERY}th seed ({' '.join(TARGETS)})",
    )
    arguments = parser.parse_args()
    return run(tile_fuzzer(arguments.targets), arguments)


if __name__ == "__main__":
    sys.exit(main())
