"""What the Windows tests share."""

import ctypes
import sys
import time

import pytest

windows_only = pytest.mark.skipif(sys.platform != "win32", reason="needs Windows or Wine")
UNDER_WINE = sys.platform == "win32" and hasattr(ctypes.WinDLL("ntdll"), "wine_get_version")
FOREIGN_NAMES = ["طلبات الليل.csv", "注文データ.csv"]


def eventually(look, seconds=30):
    deadline = time.monotonic() + seconds
    while not (found := look()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return found
