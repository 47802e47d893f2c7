"""A handler that runs a command, with no shell."""

import os
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import IO

from .errors import BadInput, Cancelled, HandlerFailed
from .excerpts import tail_of, telling_line
from .handlers import Job

if sys.platform == "win32":
    from .children_windows import Children as Children
else:
    from .children_posix import Children as Children


def find_program(command: Sequence[str]) -> str:
    if not command:
        raise BadInput("No command was given; put one after --.")
    program = _find_on_windows(command[0]) if sys.platform == "win32" else shutil.which(command[0])
    if not program or not os.path.isfile(program):
        raise BadInput(f"Cannot run {command[0]}: there is no such program, or it is not executable.")
    return os.path.abspath(program)


def _find_on_windows(name: str) -> str | None:
    from .command_line_windows import RUNNABLE

    # `which` knows only the endings in PATHEXT, which lacks .ps1 and has some that only Explorer can open.
    places = [name] if os.path.dirname(name) else [name, *(os.path.join(each, name) for each in os.get_exec_path())]
    program = shutil.which(name) or next(filter(os.path.isfile, places), None)
    if program and not program.lower().endswith(RUNNABLE):
        raise BadInput(f"Cannot run {name}: it is not a {', '.join(RUNNABLE)} file. Put its interpreter before it.")
    return program


def _ending(code: int) -> str:
    if code < 0:
        return f"killed by signal {-code}"
    return f"exit code {code}" if code < 1 << 31 else f"exit code 0x{code:08X}"  # as Windows documents its crashes


class Command:
    """`{}` in an argument becomes the payload's path. The processes that it starts end when it is closed, or dies."""

    def __init__(self, command: Sequence[str], echo: IO[bytes] | None = None) -> None:
        self._program = find_program(command)
        self._arguments = list(command[1:])
        self._echo = echo
        self._echo_lock = threading.Lock()
        self._children = Children()

    def __call__(self, job: Job) -> None:
        arguments = [argument.replace("{}", str(job.path)) for argument in self._arguments]
        key = (job.key or "").replace("\0", "")
        variables = {"HANDOFF_PATH": str(job.path), "HANDOFF_KEY": key, "HANDOFF_ATTEMPT": str(job.attempt)}
        with tempfile.TemporaryFile() as output:
            child = self._children.start(
                [self._program, *arguments], os.environ | variables, subprocess.DEVNULL, output
            )
            code = self._children.wait(child)
            length = output.seek(0, os.SEEK_END)
            if length and self._echo:
                with self._echo_lock, suppress(OSError):  # a closed pipe or a full log is no failure of the bundle
                    output.seek(0)
                    shutil.copyfileobj(output, self._echo)
                    self._echo.flush()
            if code and self._children.ended:
                raise Cancelled("The handler was stopped.")
            if code:
                text = tail_of(output, length)
                line, ending = telling_line(text), _ending(code)
                raise HandlerFailed(f"{line} ({ending})" if line else ending, text)

    def close(self) -> None:
        self._children.end()
