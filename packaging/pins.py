"""A release holds only the versions in `constraints.txt`."""

import re
import sys
from collections.abc import Iterable
from importlib import metadata

from layout import PACKAGING

INSTALL = 'python -m pip install -c packaging/constraints.txt -e ".[dev,postgres]" pyinstaller'


def _normal(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def require_pinned(packages: Iterable[metadata.Distribution]) -> None:
    lines = re.findall(r"^([\w.-]+)==(\S+)", (PACKAGING / "constraints.txt").read_text("utf-8"), re.MULTILINE)
    pins = {_normal(name): version for name, version in lines}
    strays = [f"{each.name} {each.version}" for each in packages if pins.get(_normal(each.name)) != each.version]
    if strays:
        sys.exit(f"Not as pinned in packaging/constraints.txt: {', '.join(strays)}. Pin them, or run: {INSTALL}")
