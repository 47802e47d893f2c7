"""Icons, the report's template and the runbook."""

from pathlib import Path

FOLDER = Path(__file__).parent


def text(name: str) -> str:
    return (FOLDER / name).read_text(encoding="utf-8")


def runbook() -> str:
    """The wheel and the exe carry a copy of the one in `docs/`."""
    packaged = FOLDER / "runbook.md"
    return (packaged if packaged.exists() else FOLDER.parent.parent / "docs" / "runbook.md").read_text(encoding="utf-8")
