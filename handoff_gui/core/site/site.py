"""A site: one root folder, its settings, and where its stages are."""

import copy
import os
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

from msgspec.structs import replace

from handoff_gui.core.basics.environment import Clock, Identity, unique_token
from handoff_gui.core.basics.machine_folders import local_settings_file
from handoff_gui.core.errors import (
    BadInput,
    Denied,
    InUse,
    Missing,
    NameTaken,
    NotASite,
    ReadOnly,
    StorageError,
    Unreachable,
    Unreadable,
)
from handoff_gui.core.files.disk import Disk
from handoff_gui.core.files.entry import Entry, Kind, join

from .conventions import Conventions
from .paths import OWN_FOLDER, Paths, Stage
from .settings import FILE_NAME, Settings, Waits, parse_settings
from .settings_source import SettingsSource, find_settings

T = TypeVar("T")
Location = str | os.PathLike[str]
_ABOUT = b"Handoff Monitor keeps the records of this site here. Do not remove this folder.\r\n"


def clean_path(typed: Location) -> str:
    """A path as it was typed or pasted: Explorer adds quotes, and cmd leaves one after a trailing backslash."""
    text = os.fspath(typed).strip().strip('"')
    if not text or "\0" in text:
        raise BadInput(f"{os.fspath(typed)!r} is not a path.")
    return os.path.abspath(os.path.expanduser(text))


class Site:
    """Nothing touches the share until the site is first used.

    `grace` replaces every waiting time. `settings_file` is used in place of the site's own `handoff.toml`.
    """

    def __init__(
        self,
        root: Location,
        *,
        grace: float | None = None,
        settings_file: Location | None = None,
        clock: Clock | None = None,
        identity: Identity | None = None,
    ) -> None:
        self.root = clean_path(root)
        self.name = os.path.basename(self.root.rstrip("\\/")) or self.root
        self.disk = Disk(self.root)
        self.clock = clock or Clock()
        self.identity = identity or Identity.of_this_process()
        self.settings_file = clean_path(settings_file) if settings_file else None
        self.spare_settings_file = local_settings_file(self.root)
        self._kept: dict[object, Any] = {}
        self._grace = grace
        self._layout: Layout | None = None

    @classmethod
    def of(cls, site: "Site | Location") -> "Site":
        return site if isinstance(site, Site) else cls(site)

    def waiting_out(self, wait: Callable[[StorageError], bool]) -> "Site":
        """This site, but its calls wait through outages for as long as `wait` returns True."""
        patient = copy.copy(self)
        patient.disk, patient._kept = self.disk.waiting_out(wait), {}
        return patient

    def kept(self, make: Callable[["Site"], T]) -> T:
        """The one object that `make` has made for this site, such as its open ledger."""
        return cast(T, self._kept.get(make) or self._kept.setdefault(make, make(self)))

    @property
    def layout(self) -> "Layout":
        return self._layout or self.reload()

    @property
    def settings(self) -> Settings:
        return self.layout.settings

    @property
    def conventions(self) -> Conventions:
        return self.layout.conventions

    @property
    def paths(self) -> Paths:
        return self.layout.paths

    def reload(self) -> "Layout":
        """List the root again, and read the settings again if their file has changed."""
        self._layout = self._read_layout(self.disk.list(""))
        return self._layout

    def _read_layout(self, entries: list[Entry]) -> "Layout":
        source, known = self.find_settings(entries), self._layout
        entry = source.entry if source else None
        if known and known.settings_entry == entry:
            return Layout(entries, known.settings, entry, known.conventions)
        settings = self._read_settings(source)
        return Layout(entries, settings, entry, Conventions(settings.files))

    def reload_while_working(self) -> None:
        """Raises `BadInput`, and keeps the settings that it had, if the new ones cannot apply to work under way."""
        before = self.layout
        entries = self.disk.list("")
        try:
            after = self._read_layout(entries)
            if (after.settings.folders, after.settings.ledger) != (before.settings.folders, before.settings.ledger):
                raise BadInput(f"The settings of {self.root} now name other folders or another ledger.")
        except (BadInput, Denied, InUse, Missing) as error:
            self._layout = Layout(entries, before.settings, before.settings_entry, before.conventions)
            raise BadInput(str(error)) from error
        self._layout = after

    def find_settings(self, root: list[Entry]) -> SettingsSource | None:
        return find_settings(self.disk, root, self.settings_file, self.spare_settings_file)

    def _read_settings(self, source: SettingsSource | None) -> Settings:
        settings = Settings()
        try:
            if source:
                settings = parse_settings(source.disk.read(source.entry.name), source.disk.display(source.entry.name))
        except Unreadable as error:
            raise BadInput(str(error)) from error
        if self._grace is None:
            return settings
        settle = min(settings.waits.settle, self._grace)
        longest_run = None if settings.waits.longest_run is None else self._grace
        return replace(settings, waits=Waits(self._grace, self._grace, settle, longest_run))

    def folder(self, role: str) -> str:
        """Where a stage, the ledger or the leases are, or would be made."""
        return self._own_folder(self.paths.root(role))

    def own_path(self, path: str) -> str:
        return join(self._own_folder(OWN_FOLDER), path)

    def _own_folder(self, name: str) -> str:
        found = self.layout.named(name)
        if found and found[0].kind is not Kind.FOLDER:
            raise Unreachable.at(self.disk.display(found[0].name), f"is a {found[0].kind}, not a folder of this site")
        return found[0].name if found else name

    def _stage_names(self) -> list[str]:
        return [self.paths.root(stage) for stage in Stage]

    def _is_site(self) -> bool:
        layout = self.layout
        if any(map(layout.named, [*self._stage_names(), OWN_FOLDER, FILE_NAME])):
            return True
        return any(entry.name.lower().endswith(".lock.json") for entry in layout.entries)

    def require_site(self) -> None:
        """An empty folder may be a share that is not mounted, and what we made in it would hide that for good."""
        self.refuse_stage_folder()
        if not self._is_site() and not (self.reload() and self._is_site()):
            raise NotASite(
                f"{self.root} is not a site: it has none of the folders {', '.join(self._stage_names())}. "
                "If it is a share, mount it. To make a new site, run `handoff init`."
            )

    def refuse_stage_folder(self) -> None:
        is_surely_a_site = self.layout.named(FILE_NAME) or self.layout.roots(Stage.INCOMING)
        if self.name.lower() in set(Stage) and not is_surely_a_site:
            raise NotASite(f"{self.root} is one stage of a site; the site itself is {os.path.dirname(self.root)}.")

    def require_writable(self) -> None:
        if self.settings.read_only:
            raise ReadOnly(f"The settings of {self.root} make it read-only.")

    def server_time(self) -> float:
        """The file server's clock, read from a file that has just been written."""
        path = self.own_path(f"clock-{unique_token()}")
        self.disk.create(path, b"\n", parents=True)
        try:
            return self.disk.read_entry(path)[1].modified
        finally:
            self.disk.remove(path)


def create_site(site: Site | Location) -> Site:
    """Make a new site in an empty or missing folder. A site that is there already is left as it is."""
    site = Site.of(site)
    try:
        os.mkdir(site.root)
    except FileExistsError:
        pass
    except OSError as error:
        raise StorageError.about("create", site.root, f"{error.strerror}") from error
    if any(not site.conventions.is_clutter(entry.name) for entry in site.reload().entries):
        site.require_site()
        return site
    site.refuse_stage_folder()
    for stage in Stage:
        site.disk.make_folder(site.folder(stage))
    with suppress(NameTaken):  # so that it is still a site after a clean-up of empty folders
        site.disk.create(site.own_path("about.txt"), _ABOUT, parents=True)
    site.reload()
    return site


class Layout:
    """One look at a site's root."""

    def __init__(
        self, entries: list[Entry], settings: Settings, settings_entry: Entry | None, conventions: Conventions
    ) -> None:
        self.entries = entries
        self.settings = settings
        self.settings_entry = settings_entry
        self.conventions = conventions
        self.paths = Paths(settings.folders)
        self._by_name: dict[str, list[Entry]] = {}
        for entry in sorted(entries, key=lambda entry: entry.name, reverse=True):
            self._by_name.setdefault(entry.name.lower(), []).append(entry)

    def named(self, name: str) -> list[Entry]:
        """The root's entries of that name in any letter case. A Linux disk can hold several."""
        return self._by_name.get(name.lower(), [])

    def roots(self, role: str) -> list[Entry]:
        """The folders of a stage, the ledger or the leases that are there."""
        return self.named(self.paths.root(role))
