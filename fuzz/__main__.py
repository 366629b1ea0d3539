"""Compiles random graphs, compares them with the references, and prints failures as small tests."""

import sys

from fuzz.command import make_parser, positive, run
from fuzz.fuzzer import graph_fuzzer
from fuzz.generate import Scope


def main() -> int:
    parser = make_parser("fuzz", __doc__)
    add = parser.add_argument
    add("--no-pins", dest="pins", action="store_false", help="leave every layout to the compiler")
    add(
        "--verify-every",
        type=positive,
        default=Scope.verify_every,
        metavar="N",
        help="also compare every Nth seed with Intarsia's evaluator (%(default)s)",
    )
    arguments = parser.parse_args()
    return run(graph_fuzzer(Scope(arguments.pins, arguments.verify_every)), arguments)


if __name__ == "__main__":
    sys.exit(main())
