"""Runs the package's program, as `mote ...` or `python -m mote ...`."""

import os
import signal
import sys
from typing import NoReturn

from mote import _binary


def main() -> NoReturn:
    try:
        command = [_binary.path(), *sys.argv[1:]]
        if sys.platform == "win32":
            import subprocess

            # Windows has no exec. Ctrl-C reaches the program too, which stops in its own time.
            signal.signal(signal.SIGINT, lambda number, frame: None)
            sys.exit(subprocess.call(command))
        else:
            # Python ignores this signal, and the program would inherit that.
            signal.signal(signal.SIGPIPE, signal.SIG_DFL)
            os.execv(command[0], command)
    except OSError as error:
        sys.exit(f"mote: {error}")


if __name__ == "__main__":
    main()
