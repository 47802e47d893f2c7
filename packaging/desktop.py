"""See and close another program's windows, from outside."""

import ctypes
from ctypes import wintypes
from dataclasses import dataclass

_CLOSE, _GET_TEXT, _MESSAGE_LABEL = 0x10, 0xD, 0xFFFF
_user = ctypes.WinDLL("user32")


@dataclass
class Window:
    handle: int
    title: str
    is_message_box: bool

    def message(self) -> str:
        text = ctypes.create_unicode_buffer(4096)
        _user.SendDlgItemMessageW(wintypes.HWND(self.handle), _MESSAGE_LABEL, _GET_TEXT, len(text), text)
        return text.value

    def close(self) -> None:
        _user.PostMessageW(wintypes.HWND(self.handle), _CLOSE, 0, 0)


def windows_of(*pids: int) -> list[Window]:
    """The visible ones."""
    found = []

    @ctypes.WINFUNCTYPE(wintypes.BOOL, wintypes.HWND, wintypes.LPARAM)
    def look(handle: int, _: int) -> bool:
        window, owner = wintypes.HWND(handle), wintypes.DWORD()
        _user.GetWindowThreadProcessId(window, ctypes.byref(owner))
        if owner.value in pids and _user.IsWindowVisible(window):
            title, kind = ctypes.create_unicode_buffer(512), ctypes.create_unicode_buffer(64)
            _user.GetWindowTextW(window, title, len(title))
            _user.GetClassNameW(window, kind, len(kind))
            found.append(Window(handle, title.value, kind.value == "#32770"))
        return True

    _user.EnumWindows(look, 0)
    return found
