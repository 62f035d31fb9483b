"""Runs calls in lasting `mote worker` processes. internal/worker describes the protocol.

Go's runtime is never loaded here, so a crash cannot take Python with it, and fork is safe.
"""

from __future__ import annotations

import atexit
import contextlib
import json
import mmap
import os
import subprocess
import sys
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mote import _binary
from mote._errors import WorkerError

Bytes = NDArray[np.uint8]
# A file in memory is some buffers, one after another.
Content = list[bytes | Bytes]
Message = dict[str, Any]

_LARGE = 256 << 10
# A mapping holds a descriptor open, and a process may have few.
_MOST_MAPPED = 64
_MOST_IDLE = os.cpu_count() or 1
_mapped: weakref.WeakSet[mmap.mmap] = weakref.WeakSet()


class Worker:
    """A process that runs one call at a time, and exits when its input is closed."""

    def __init__(self) -> None:
        self.environment = os.environ.copy()
        self.free: list[int] = []
        program = _binary.path()
        self.log = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        # In a group of its own, it does not get a Ctrl-C that was meant for other work.
        apart: dict[str, Any] = {"start_new_session": True}
        if sys.platform == "win32":
            apart = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW}
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(
            [program, "worker"], bufsize=0, stdin=pipe, stdout=pipe, stderr=self.log, **apart
        )
        self.input: Any = self.process.stdin
        self.output: Any = self.process.stdout

    def call(self, args: list[str], files: dict[str, Content], hear: Callable[[Message], None]) -> Message:
        """Returns the reply, with the bytes of each of its places. `hear` gets the messages before it."""
        try:
            self._send_request(args, files)
            while "reply" not in (message := self._receive()):
                hear(message)
            reply: Message = message["reply"]
            reply["places"] = self._collect(reply.get("places", []))
        except (BrokenPipeError, EOFError):
            raise WorkerError(self._obituary()) from None
        return reply

    def _send_request(self, args: list[str], files: dict[str, Content]) -> None:
        sizes = {name: sum(map(len, content)) for name, content in files.items()}
        listed = [{"name": name, "size": size, "large": size >= _LARGE} for name, size in sizes.items()]
        free = [self.free.pop() for _ in range(len(self.free))]
        waiting: Content = [_framed({"args": args, "folder": os.getcwd(), "files": listed, "free": free})]
        for name, content in files.items():
            if sizes[name] < _LARGE:
                waiting += content
                continue
            _write(self.input, [b"".join(map(bytes, waiting))])
            waiting = []
            if path := self._receive()["fill"]:
                with open(path, "r+b", buffering=0) as shared:
                    _write(shared, content)
                content = [b"."]
            _write(self.input, content)
        _write(self.input, [b"".join(map(bytes, waiting))])

    def _receive(self) -> Message:
        size = int.from_bytes(_read(self.output, 8).data, "little")
        message: Message = json.loads(_read(self.output, size).tobytes())
        return message

    def _collect(self, places: list[Message]) -> list[Bytes]:
        segments = {at["segment"]: at["path"] for at in places if "segment" in at}
        shared = {segment: self._open(segment, path) for segment, path in segments.items()}
        contents = [
            shared[at["segment"]][at.get("offset", 0) :][: at["size"]]
            if "segment" in at
            else _read(self.output, at["size"])
            for at in places
        ]
        if shared:
            _write(self.input, [_framed({})])
        return contents

    def _open(self, segment: int, path: str) -> Bytes:
        with open(path, "rb", buffering=0) as file:
            if len(_mapped) >= _MOST_MAPPED:
                content = _read(file, os.fstat(file.fileno()).st_size)
                self.free.append(segment)
                return content
            # What is written to the arrays stays in this process.
            mapping = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
        _mapped.add(mapping)
        weakref.finalize(mapping, self.free.append, segment)
        return np.frombuffer(mapping, np.uint8)

    def _obituary(self) -> str:
        self.input.close()
        status = self.process.wait()
        self.log.seek(0)
        trace = self.log.read(2000).decode(errors="replace").strip()
        cause = "it was killed, perhaps for want of memory" if status == -9 else trace or "it gave no reason"
        return f"mote's worker ended with the status {status}: {cause}"

    def stop(self) -> None:
        """Ends any call, and waits for the process. Training saves first, unless the wait is interrupted too."""
        try:
            self.input.close()
            self.output.close()
            self.process.wait()
        except BaseException:
            self.process.kill()
            self.process.wait()
            raise
        finally:
            self.log.close()

    def __del__(self) -> None:
        """Stops a worker that a Ctrl-C has left neither lent nor idle."""
        if hasattr(self, "output"):
            self.stop()

    def disown(self) -> None:
        """Leaves the process to the parent of this fork."""
        for file in (self.input, self.output, self.log):
            file.close()
        self.process.returncode = 0


def _framed(message: Message) -> bytes:
    text = json.dumps(message).encode()
    return len(text).to_bytes(8, "little") + text


def _write(file: Any, content: Content) -> None:
    for part in content:
        rest = memoryview(part)  # type: ignore[arg-type, unused-ignore]
        while rest:
            rest = rest[file.write(rest) :]


def _read(file: Any, size: int) -> Bytes:
    content = np.empty(size, np.uint8)
    rest = content.data
    while rest:
        if not (count := file.readinto(rest)):
            raise EOFError
        rest = rest[count:]
    return content


# Each thread that is in a call has a worker of its own.
_lock = threading.RLock()
_workers: weakref.WeakSet[Worker] = weakref.WeakSet()
_idle: list[Worker] = []


@contextlib.contextmanager
def borrowed() -> Iterator[Worker]:
    """Lends a worker. One whose call ends in any exception, such as Ctrl-C, is stopped."""
    worker = _take()
    try:
        yield worker
    except BaseException:
        worker.stop()
        raise
    if len(_idle) < _MOST_IDLE:
        _idle.append(worker)
    else:
        worker.stop()


def _take() -> Worker:
    with _lock:
        while _idle:
            worker = _idle.pop()
            # A process cannot hear of a change to HF_HOME or CUDA_VISIBLE_DEVICES.
            if worker.process.poll() is None and worker.environment == os.environ.copy():
                return worker
            worker.stop()
        worker = Worker()
        _workers.add(worker)
        return worker


@atexit.register
def close() -> None:
    """Stops the idle workers, and so frees their memory and any GPU. The next call starts another."""
    with _lock:
        while _idle:
            _idle.pop().stop()


def _before_fork() -> None:
    _lock.acquire()
    # The child will map today's results too, so no worker may ever write to them again.
    for worker in _workers:
        worker.free = []


def _after_fork_in_child() -> None:
    for worker in _workers:
        worker.disown()
    _workers.clear()
    _idle.clear()
    _lock.release()


if sys.platform != "win32":
    os.register_at_fork(before=_before_fork, after_in_parent=_lock.release, after_in_child=_after_fork_in_child)
