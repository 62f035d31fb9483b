"""Peers take minutes to compile, so some do it side by side. All are stopped while anything is timed."""

import os
import signal
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO


class Turns:
    def __init__(self, log: IO[str]) -> None:
        self.log = log
        self.lock = threading.Lock()
        self.peers: list[subprocess.Popen[str]] = []
        self.open = threading.Event()  # whether the peers may be timed yet
        self.ended = False

    def signal(self, number: int, but: object = None) -> None:
        for peer in self.peers:
            if peer is not but and peer.returncode is None:
                with suppress(ProcessLookupError):
                    os.killpg(peer.pid, number)  # Compilers have workers of their own.

    @contextmanager
    def alone(self, but: object = None) -> Iterator[None]:
        with self.lock:
            self.signal(signal.SIGSTOP, but)
            try:
                yield
            finally:
                self.signal(signal.SIGCONT, but)

    def reports(self, command: list[str], environment: dict[str, str], folder: Path) -> Iterator[str]:
        """Runs a peer's script, and gives it the machine from each time that it is ready until it reports."""
        with self.lock:
            if self.ended:
                return
            peer = subprocess.Popen(
                command,
                cwd=folder,
                env=os.environ | environment | {"MOTE_BENCH_TURNS": "1"},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self.log,
                text=True,
                start_new_session=True,
            )
            self.peers.append(peer)
        assert peer.stdin and peer.stdout
        with suppress(BrokenPipeError), peer:
            for line in peer.stdout:
                if line != "ready\n":
                    continue
                self.open.wait()
                with self.alone(but=peer):
                    print(file=peer.stdin, flush=True)
                    report = peer.stdout.readline()
                if report:
                    yield report

    def end(self) -> None:
        self.ended = True
        self.signal(signal.SIGKILL)
        self.open.set()
