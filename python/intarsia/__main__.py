"""The `intarsia` command, which is the C++ one, run from the extension."""

import os
import signal
import sys

from intarsia import _native


def main() -> int:
    # Python would act on these only once the command had finished.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    return _native.execute_command([os.fsencode(argument) for argument in sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
