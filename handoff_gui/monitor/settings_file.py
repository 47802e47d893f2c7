"""Edit and save a site's settings, keeping the comments and layout of whoever wrote them."""

import os
import re
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..core.environment import unique_token
from ..core.errors import BadInput, Changed, NameTaken
from ..core.ledger_url import without_passwords
from ..core.records import to_text
from ..core.settings import FILE_NAME, parse_settings
from ..core.site import Site
from .status import Status, status

_EMPTY_ENTRY = re.compile(
    r"^[ \t]*\[\[\s*expect\s*\]\].*\n(?=(?:[ \t]*(?:#.*)?\n)*[ \t]*(?:\[|\Z))", re.IGNORECASE | re.MULTILINE
)


@dataclass(frozen=True)
class SettingsFile:
    content: bytes | None
    """None if there is none yet."""
    name: str = FILE_NAME
    local: str | None = None
    """Its path, where it is on this machine and not in the site."""

    @property
    def text(self) -> str:
        text = without_passwords(to_text(self.content or b"").replace("\r\n", "\n")).rstrip()
        return text + "\n" if text else ""


def load(site: Site) -> SettingsFile:
    own = None if site.settings_file else next((e for e in site.disk.list("") if e.name.lower() == FILE_NAME), None)
    if own:
        return SettingsFile(site.disk.read(own.name), own.name)
    local = site.settings_file or site.spare_settings_file
    return SettingsFile(Path(local).read_bytes(), local=local) if os.path.isfile(local) else SettingsFile(None)


def with_values(text: str, values: Mapping[str, object]) -> str:
    """Set dotted keys. None or an empty list removes one."""
    import tomlkit

    try:
        document = tomlkit.parse(text)
    except ValueError as error:
        raise BadInput(f"The settings are not valid TOML: {error}.") from None
    for dotted, value in values.items():
        *tables, key = dotted.split(".")
        table = document.setdefault(_spelling(document, tables[0]), tomlkit.table()) if tables else document
        if not isinstance(table, dict):
            raise BadInput(f"The settings cannot be changed: `{tables[0]}` must be a table.")
        _set(table, key, value)
    return tomlkit.dumps(document)


def with_expected(
    text: str, changes: Sequence[Mapping[str, object] | None], added: Sequence[Mapping[str, object]]
) -> str:
    """For valid settings. `changes` has, for each `[[expect]]` entry, the keys to set in it, or None to remove it."""
    import tomlkit

    document = tomlkit.parse(text)
    entries = document.get(_spelling(document, "expect"), [])
    for entry, change in zip(entries, changes, strict=True):
        # Removing a whole entry would take the comments that follow it, which are about something else.
        for key, value in (dict.fromkeys(entry) if change is None else change).items():
            _set(entry, key.lower(), value)
    if isinstance(entries, tomlkit.items.Array):
        return with_values(text, {"expect": [*filter(None, entries.unwrap()), *added]})
    kept = _EMPTY_ENTRY.sub("", tomlkit.dumps(document))
    return f"{kept}\n{tomlkit.dumps({_spelling(document, 'expect'): added})}".lstrip("\n") if added else kept


def _spelling(table: Mapping[str, object], key: str) -> str:
    return next((each for each in table if each.lower() == key), key)


def _set(table: Any, key: str, value: object) -> None:
    if value in (None, []):
        table.pop(_spelling(table, key), None)
    else:
        table[_spelling(table, key)] = value


def preview(site: Site, text: str) -> Status:
    """How the site would be read with these settings."""
    parse_settings(text.encode(), "The settings")
    with tempfile.TemporaryDirectory() as scratch:
        (file := Path(scratch, FILE_NAME)).write_bytes(text.encode())
        return status(Site(site.root, settings_file=file), archive_rows=True)


def save(site: Site, text: str, seen: SettingsFile, locally: bool = False) -> str:
    """Returns where. A colleague's change since `seen` is never overwritten."""
    content = text.encode()
    parse_settings(content, "The settings")
    if local := seen.local or (site.spare_settings_file if locally and seen.content is None else None):
        try:
            os.makedirs(os.path.dirname(local), exist_ok=True)
            Path(local).write_bytes(content)
        except OSError as error:
            raise BadInput(f"Cannot write {local}: {error.strerror}.") from error
        return local
    changed = Changed(f"{site.disk.display(seen.name)} has been changed by someone else. Open it again.")
    if seen.content is None:
        try:
            site.disk.create(seen.name, content, durable=True)
        except NameTaken:
            raise changed from None
    elif site.disk.read(seen.name) != seen.content:
        raise changed
    else:
        site.disk.create(f".handoff/retired/{unique_token()}-{FILE_NAME}", seen.text.encode(), parents=True)
        # One write in place: a rename would leave a moment with no settings, and some clients would never see it.
        if not site.disk.rewrite(seen.name, content.ljust(len(seen.content)), holding=seen.content[:4096]):
            raise changed
    return site.disk.display(seen.name)
