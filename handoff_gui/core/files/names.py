"""Which names we agree to put on a share."""

import re

from handoff_gui.core.errors import BadInput

LONGEST_NAME = 255
MAX_NAME_BYTES = 200

_FORBIDDEN = re.compile(r'[<>:"/\\|?*\0-\x1f\ud800-\udfff]')
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)


def objection(name: str, limit: int = MAX_NAME_BYTES) -> str | None:
    """Why Windows could not use this as a file name. The limit leaves room for our suffixes."""
    if not name:
        return "it is empty"
    if found := _FORBIDDEN.search(name):
        return f"Windows does not allow {found[0]!r} in a name"
    if name.endswith((".", " ")):
        return "Windows does not allow a name to end in a dot or a space"
    if _DEVICE.fullmatch(name):
        return "Windows keeps that name for a device"
    if len(name.encode()) > limit:
        return f"it is over the limit of {limit} bytes"
    return None


def require_portable(name: str, what: str) -> None:
    if why := objection(name):
        raise BadInput(f"{what} cannot be named {name!r}: {why}.")
