"""The `tilery` command, which hands over to the program that the package carries."""

import os
import signal
import sys

from tilery import _core


def main() -> None:
    # Python ignores these, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    program = os.path.join(os.path.dirname(_core.__file__), "_native", "bin", "tilery")
    os.execv(program, ["tilery", *sys.argv[1:]])


if __name__ == "__main__":
    main()
