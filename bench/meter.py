"""Run a command, and write its seconds and its peak megabytes to a file: meter.py FILE COMMAND…"""

import os
import sys
import time


def main() -> None:
    began = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
    seconds = time.perf_counter() - began
    with open(sys.argv[1], "w", encoding="utf-8") as file:
        print(seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10), file=file)
    sys.exit(os.waitstatus_to_exitcode(status))


if __name__ == "__main__":
    main()
