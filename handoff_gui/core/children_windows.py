"""Child processes that end when we do, however we die."""

import ctypes
import struct
import subprocess
import sys
import threading
import weakref
from collections.abc import Mapping, Sequence
from contextlib import suppress
from ctypes import wintypes
from typing import IO

from .command_line_windows import command_line
from .errors import Cancelled

assert sys.platform == "win32"

Stream = IO[bytes] | int | None

_EXTENDED_LIMITS, _KILL_ON_JOB_CLOSE, _CREATE_SUSPENDED = 9, 0x2000, 0x4
_kernel = ctypes.WinDLL("kernel32", use_last_error=True)
_kernel.CreateJobObjectW.restype = wintypes.HANDLE
_kernel.SetInformationJobObject.argtypes = (wintypes.HANDLE, ctypes.c_int, wintypes.LPVOID, wintypes.DWORD)
_kernel.AssignProcessToJobObject.argtypes = (wintypes.HANDLE, wintypes.HANDLE)
_kernel.TerminateJobObject.argtypes = (wintypes.HANDLE, wintypes.UINT)
_kernel.CloseHandle.argtypes = (wintypes.HANDLE,)
_resume = ctypes.WinDLL("ntdll").NtResumeProcess
_resume.argtypes = (wintypes.HANDLE,)


class Children:
    """They live in a job object, which Windows ends when our handle to it closes."""

    def __init__(self) -> None:
        self.ended = False
        self._lock = threading.RLock()
        self._job = _kernel.CreateJobObjectW(None, None)
        limits = struct.pack("16xI124x", _KILL_ON_JOB_CLOSE)
        if not (self._job and _kernel.SetInformationJobObject(self._job, _EXTENDED_LIMITS, limits, len(limits))):
            raise ctypes.WinError(ctypes.get_last_error())
        weakref.finalize(self, _kernel.CloseHandle, self._job)

    def start(
        self, command: Sequence[str], environment: Mapping[str, str], stdin: Stream = None, output: Stream = None
    ) -> "subprocess.Popen[bytes]":
        # Suspended, so that it starts nothing outside the job; in its own group, so that it misses Ctrl+C.
        flags = _CREATE_SUSPENDED | subprocess.CREATE_NEW_PROCESS_GROUP
        line, variables = command_line(command)
        with self._lock:
            if self.ended:
                raise Cancelled("The handler was not started.")
            child = subprocess.Popen(
                line, env={**environment, **variables}, stdin=stdin, stdout=output, stderr=output, creationflags=flags
            )
            handle = int(child._handle)  # type: ignore[attr-defined]
            if not _kernel.AssignProcessToJobObject(self._job, handle):  # it could outlive our lease
                error = ctypes.WinError(ctypes.get_last_error())
                child.kill()
                child.wait()
                raise error
            _resume(handle)
            return child

    def wait(self, child: "subprocess.Popen[bytes]") -> int:
        try:
            while True:
                with suppress(subprocess.TimeoutExpired):
                    return child.wait(0.2)  # in steps, because Windows delivers no Ctrl+C during a wait
        except KeyboardInterrupt:
            self.end()
            child.wait()
            raise

    def end(self) -> None:
        with self._lock:
            self.ended = True
            _kernel.TerminateJobObject(self._job, 1)
