"""What a site's files may send this machine to. Whoever can write to a share can write those files, but not here."""

import hashlib
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from handoff_gui.core.basics.environment import unique_token
from handoff_gui.core.basics.machine_folders import config_folder
from handoff_gui.core.errors import BadInput
from handoff_gui.core.files.json_files import decode, encode


class NotApproved(BadInput):
    pass


class Approval(Struct, frozen=True):
    kind: str
    """Such as "database"."""
    target: str
    """It is approved in this very spelling, for every site."""


class Request(Struct, frozen=True):
    approval: Approval
    meaning: str
    """What a person should know before they agree."""


def approvals_folder() -> str:
    return os.path.join(config_folder(), "approved")


def _file(approval: Approval) -> Path:
    """One each, so that two who approve at once lose nothing."""
    return Path(approvals_folder(), f"{hashlib.sha256(encode(approval)).hexdigest()[:32]}.json")


def is_approved(approval: Approval) -> bool:
    try:
        return decode(_file(approval).read_bytes(), Approval) == approval
    except OSError:
        return False


def grant(requests: Iterable[Request]) -> None:
    """Takes the requests that were shown, since the site's files may have changed since."""
    for request in requests:
        file = _file(request.approval)
        temp = file.with_suffix(f".{unique_token()}.tmp")
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            temp.write_bytes(encode(request.approval))
            temp.replace(file)
        except OSError as error:
            with suppress(OSError):
                temp.unlink()
            raise BadInput.about(
                "write", str(file), f"{error.strerror}. Set HANDOFF_HOME to a writable folder"
            ) from error
