"""What a path means: which stage it is in, and which of its folders are ours. No other module takes one apart."""

import re
from enum import StrEnum

from handoff_gui.core.basics.environment import unique_token
from handoff_gui.core.files.entry import is_within

from .settings import Folders

OWN_FOLDER = ".handoff"

_RUN = re.compile(r"(?P<worker>[^/]*)\.run-[0-9a-f]{12}")
_UP_TO_A_RUN = re.compile(rf"(?P<above>(?:[^/]+/)*?)(?P<run>{_RUN.pattern})(?=/|$)")
_OURS = re.compile(r"[^/]*\.(run|act)-[0-9a-f]{12}|batch~\d+")


class Stage(StrEnum):
    INCOMING = "incoming"
    PROCESSING = "processing"
    ARCHIVE = "archive"
    ERROR = "error"
    QUARANTINE = "quarantine"


class Paths:
    """Where a site's stages are. Letter case is ignored, as shares ignore it."""

    def __init__(self, folders: Folders) -> None:
        self._folders = folders
        roots = [(self.root(stage).lower(), stage) for stage in Stage]
        self._deepest_first = sorted(roots, key=lambda root: len(root[0]), reverse=True)

    def root(self, role: str) -> str:
        """Of a stage, the ledger or the leases, as the settings spell it."""
        return str(getattr(self._folders, role))

    def _stage_around(self, path: str) -> tuple[str, Stage | None]:
        lower = path.lower()
        return next((each for each in self._deepest_first if is_within(lower, each[0])), ("", None))

    def stage_of(self, path: str) -> Stage | None:
        """The deepest stage that holds it, or that it is."""
        return self._stage_around(path)[1]

    def below(self, path: str) -> str:
        """The path within its stage; empty for the stage itself."""
        root = self._stage_around(path)[0]
        return "/".join(path.split("/")[root.count("/") + 1 :]) if root else path

    def is_stage(self, path: str) -> bool:
        return any(path.lower() == root for root, _ in self._deepest_first)

    def first_below(self, path: str) -> str:
        """The name, directly in its stage, that it has or lies beneath."""
        return self.below(path).partition("/")[0]

    def is_private(self, path: str) -> bool:
        """Whether it is in the ledger or among the generations of a named lease, where a change tells us nothing."""
        return is_within(path.lower(), self.root("ledger").lower()) or is_within(path, f"{OWN_FOLDER}/leases")


def new_run_name(worker: str) -> str:
    return f"{worker}.run-{unique_token()}"


def new_action_name(label: str) -> str:
    return f"{label}.act-{unique_token()}"


def batch_name(number: int) -> str:
    return f"batch~{number}"


def is_run_name(name: str) -> bool:
    return _RUN.fullmatch(name) is not None


def is_our_name(name: str) -> bool:
    """Whether only we give a folder such a name. It then holds bundles, and is none itself."""
    return _OURS.fullmatch(name) is not None


def lies_in_ours(path: str) -> bool:
    return any(map(is_our_name, path.split("/")))


def run_of(path: str) -> str | None:
    """The folder of a worker's run that holds this path. A claim keeps that folder's name in every later stage."""
    found = _UP_TO_A_RUN.match(path)
    return found[0] if found and found.end() < len(path) else None


def from_run(path: str) -> str:
    """The path from its run's folder on, which no other claim ever has; empty if it has none."""
    found = _UP_TO_A_RUN.match(path)
    return path[found.start("run") :] if found else ""


def worker_of(path: str) -> str:
    found = _UP_TO_A_RUN.match(path)
    return found["worker"] if found else ""
