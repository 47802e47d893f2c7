"""Find the program that a command names."""

import os
import re
import shutil
import sys
from collections.abc import Sequence
from contextlib import suppress

from handoff_gui.core.errors import BadInput

from .command_line_windows import RUNNABLE


def find_program(command: Sequence[str]) -> str:
    if not command:
        raise BadInput("No command was given; put one after --.")
    program = _find_on_windows(command[0]) if sys.platform == "win32" else shutil.which(command[0])
    if not program or not os.path.isfile(program):
        raise BadInput.about("run", command[0], "there is no such program, or it is not executable")
    return os.path.abspath(program)


def _find_on_windows(name: str) -> str | None:
    # `which` knows only the endings in PATHEXT, which lacks .ps1 and has some that only Explorer can open.
    places = [name] if os.path.dirname(name) else [name, *(os.path.join(each, name) for each in os.get_exec_path())]
    program = shutil.which(name) or next(filter(os.path.isfile, places), None)
    if program and not program.lower().endswith(RUNNABLE):
        raise BadInput.about("run", name, f"it is not a {', '.join(RUNNABLE)} file. Put its interpreter before it")
    return program


def missing_interpreter(program: str) -> str | None:
    """What a script asks `env` to run it with, if there is no such program. `env` itself starts, and exits 127."""
    with suppress(OSError), open(program, "rb") as script:
        if found := re.match(rb"#!\s*\S*/env\s+(?:-S\s+)?([^\s=-][^ \t\n=]*)", script.readline(256)):
            return None if shutil.which(name := os.fsdecode(found[1])) else name
    return None
