"""The icon and the version details that Explorer shows."""

import re
import struct

from layout import ICON, RESOURCES, VERSION
from PyInstaller.utils.win32 import versioninfo
from PySide6.QtCore import QBuffer, Qt
from PySide6.QtGui import QImage, QPainter
from PySide6.QtSvg import QSvgRenderer

_SIZES = (16, 20, 24, 32, 40, 48, 64, 256)
_US_ENGLISH, _UNICODE = 0x0409, 0x04B0


def _png(size: int) -> bytes:
    image = QImage(size, size, QImage.Format.Format_ARGB32)
    image.fill(Qt.GlobalColor.transparent)
    with QPainter(image) as painter:
        QSvgRenderer(str(RESOURCES / "icons" / "app.svg")).render(painter)
    buffer = QBuffer()
    image.save(buffer, "PNG")
    return bytes(buffer.data().data())


def write_icon() -> None:
    images = [_png(size) for size in _SIZES]
    index = struct.pack("<3H", 0, 1, len(images))
    offset = len(index) + 16 * len(images)
    for size, image in zip(_SIZES, images, strict=True):
        index += struct.pack("<4B2H2I", size % 256, size % 256, 0, 0, 1, 32, len(image), offset)
        offset += len(image)
    ICON.write_bytes(index + b"".join(images))


def version_details(name: str, description: str) -> versioninfo.VSVersionInfo:
    numbers = (*map(int, re.findall(r"\d+", VERSION)[:3]), 0)
    fields = {
        "FileDescription": description,
        "FileVersion": VERSION,
        "InternalName": name,
        "OriginalFilename": f"{name}.exe",
        "ProductName": "Handoff Monitor",
        "ProductVersion": VERSION,
    }
    strings = [versioninfo.StringStruct(*field) for field in fields.items()]
    return versioninfo.VSVersionInfo(
        versioninfo.FixedFileInfo(numbers, numbers),
        [
            versioninfo.StringFileInfo([versioninfo.StringTable(f"{_US_ENGLISH:04X}{_UNICODE:04X}", strings)]),
            versioninfo.VarFileInfo([versioninfo.VarStruct("Translation", [_US_ENGLISH, _UNICODE])]),
        ],
    )
