import json
import os
import subprocess
import sys

import pytest

from tests.sites import HANDOFF, PROJECT, handoff
from tests.windows.system import FOREIGN_NAMES, windows_only

pytestmark = windows_only

# Runs a command in its own console, set to code page 437, and saves what the screen then holds.
IN_A_LEGACY_CONSOLE = """
import ctypes, msvcrt, os, pathlib, subprocess, sys
kernel = ctypes.windll.kernel32
assert kernel.SetConsoleOutputCP(437)
screen = os.open("CONOUT$", os.O_RDWR)
subprocess.run(sys.argv[2:], stdout=screen, stderr=screen)
text, count = ctypes.create_unicode_buffer(2001), ctypes.c_ulong()
handle = ctypes.c_void_p(msvcrt.get_osfhandle(screen))
assert kernel.ReadConsoleOutputCharacterW(handle, text, 2000, 0, ctypes.byref(count))
pathlib.Path(sys.argv[1]).write_text(text.value, "utf-8")
"""


@pytest.fixture
def unmarked(folder):
    for name in FOREIGN_NAMES:
        folder.put(f"incoming/{name}", age=3600)
    return folder


def test_redirected_output_is_utf_8_whatever_the_code_page(unmarked):
    done = handoff("status", unmarked, "--grace", 0, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert all(name in done.stdout for name in FOREIGN_NAMES)


def test_json_is_ascii_so_that_powershell_reads_it_in_any_code_page(unmarked):
    text = handoff("status", unmarked, "--grace", 0, "--json").stdout
    paths = {path for problem in json.loads(text)["problems"] for path in problem["paths"]}
    assert text.isascii() and paths == {f"incoming/{name}" for name in FOREIGN_NAMES}


def test_a_console_with_a_legacy_code_page_shows_every_name(unmarked, tmp_path):
    command = [
        sys.executable,
        "-c",
        IN_A_LEGACY_CONSOLE,
        tmp_path / "screen",
        *HANDOFF,
        "status",
        unmarked,
        "--grace=0",
    ]
    subprocess.run(command, cwd=PROJECT, creationflags=subprocess.CREATE_NO_WINDOW, check=True)
    screen = (tmp_path / "screen").read_text("utf-8")
    assert all(name in screen for name in FOREIGN_NAMES)
