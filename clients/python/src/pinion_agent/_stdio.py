import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from io import BufferedReader
from queue import SimpleQueue
from subprocess import PIPE
from typing import IO

from ._connection import Connection
from ._errors import PinionError
from ._records import Json
from ._threads import start_thread
from ._wire import decode

StrPath = str | os.PathLike[str]

# Each read lets a waiting thread run, so a small buffer would wake it every few events.
_PIPE_BYTES = 64 * 1024
_KEPT_STDERR_BYTES = 64 * 1024
# Longer than the agent's own limit on an orderly end.
_KILL_AFTER_S = 6
# A grandchild that inherited the pipes must not hide the agent's death.
_LAST_OUTPUT_S = 0.5


class StdioConnection(Connection):
    """`pinion --mode rpc` as a child process."""

    def __init__(self, command: Sequence[StrPath], cwd: StrPath | None, env: Mapping[str, str]) -> None:
        super().__init__()
        self._command, self._cwd = [os.fspath(part) for part in command], cwd
        self._env = {**os.environ, "PINION_STOP_ON_EOF": "1", **env}
        self._process: subprocess.Popen[bytes] | None = None
        self._outbox: SimpleQueue[bytes | None] = SimpleQueue()
        self._stderr = b""

    def _open(self) -> None:
        with self.lock:
            if self.error:
                raise self.error
            self._process = self._spawn()
            start_thread(self._supervise, self._process)

    def _spawn(self) -> subprocess.Popen[bytes]:
        program, *args = self._command
        if self._cwd is not None and not os.path.isdir(self._cwd):
            raise PinionError(f"The agent cannot start in {self._cwd}, which is not a folder.")
        if sys.platform == "win32":
            program = shutil.which(program) or program
        try:
            # In a session of its own it is spared the terminal's Ctrl-C, which is this program's to handle.
            return subprocess.Popen(
                [program, *args],
                bufsize=_PIPE_BYTES,
                stdin=PIPE,
                stdout=PIPE,
                stderr=PIPE,
                cwd=self._cwd,
                env=self._env,
                start_new_session=True,
            )
        except OSError as error:
            hint = 'If it is not installed, run "npm install --global ." in a clone of Pinion.'
            raise PinionError(f"The agent {program!r} could not start: {error.strerror}. {hint}") from error

    def _transmit(self, record: Json, data: bytes) -> None:
        self._outbox.put(data + b"\n")

    def _release(self) -> None:
        if not self._process:
            return
        self._outbox.put(None)
        _stop(self._process, by_force=False)
        try:
            self._process.wait(_KILL_AFTER_S)
        except subprocess.TimeoutExpired:
            _stop(self._process, by_force=True)
            self._process.wait()

    def _supervise(self, process: subprocess.Popen[bytes]) -> None:
        start_thread(self._write, process.stdin)
        readers = [start_thread(self._read, process.stdout), start_thread(self._drain, process.stderr)]
        code = process.wait()
        self._outbox.put(None)
        for reader in readers:
            reader.join(_LAST_OUTPUT_S)
        how = f"was ended by signal {-code}" if code < 0 else f"exited with code {code}"
        self.lose(PinionError(f"The agent {how}.\n{self._stderr.decode('utf-8', 'replace')}".rstrip()))

    def _write(self, stdin: IO[bytes]) -> None:
        # A broken pipe means that the agent has ended, which `_supervise` reports with its cause.
        with suppress(OSError), stdin:
            while data := self._outbox.get():
                stdin.write(data)
                stdin.flush()

    def _read(self, stdout: IO[bytes]) -> None:
        with stdout:
            for position, line in enumerate(stdout, 1):
                if record := decode(line):
                    self.receive(record, position, len(line))
                else:
                    # A wrapper script may print a line of its own, which is a diagnostic like any other.
                    self._keep(line)

    def _drain(self, stderr: BufferedReader) -> None:
        with stderr:
            while chunk := stderr.read1():
                self._keep(chunk)

    def _keep(self, output: bytes) -> None:
        with self.lock:
            self._stderr = (self._stderr + output)[-_KEPT_STDERR_BYTES:]


def _stop(process: subprocess.Popen[bytes], *, by_force: bool) -> None:
    if process.poll() is not None:
        return
    if sys.platform != "win32":
        # The whole group, because the process may be a wrapper such as npx.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL if by_force else signal.SIGTERM)
    elif by_force:
        process.kill()
