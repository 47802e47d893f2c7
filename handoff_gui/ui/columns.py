"""The columns of each pane."""

from collections.abc import Callable
from functools import cache, partial
from operator import attrgetter
from typing import Any

from ..core.item import Item
from ..core.lease import Lease, LeaseState
from ..core.site import Stage
from ..monitor.activity import Happening
from ..monitor.archive import Archived
from ..monitor.check_failures import cause_of
from ..monitor.states import owner_name
from ..monitor.words import exact, size
from .row_model import Cell, Column
from .scene import Scene, state_words
from .widgets import ago, short_age, translate

_words = cache(state_words)
_PASSING_ICONS = {"ready": "ready", "claimed": "running", "duplicate": "note", "completeness-unknown": "note"}


def _by(name: str) -> Callable[[Scene], Callable[[Any], Any]]:
    return lambda _: attrgetter(name)


def _by_name(_: Scene) -> Callable[[Any], Any]:
    return lambda row: row.name.lower()


def _name(scene: Scene, item: Item) -> Cell:
    return Cell(item.name, item.path)


def _archived_name(scene: Scene, row: Archived) -> Cell:
    if row.touched_by_handler:
        return Cell(row.name, f"{row.path}\n{translate('ui', 'Changed or removed while its handler ran')}", "note")
    return Cell(row.name, row.path)


def state_cell(scene: Scene, item: Item) -> Cell:
    state = scene.state(item)
    if problem := scene.problem(item.path):
        tone = problem.severity.name.lower()
        return Cell(_words()[state], problem.evidence[item.path], tone, tone)
    return Cell(
        _words()[state], icon=_PASSING_ICONS.get(state, "arriving"), tone="accent" if state == "claimed" else "quiet"
    )


def _when(scene: Scene, seconds: float, words: Callable[[float], str] = short_age) -> Cell:
    return Cell(words(scene.now - seconds), exact(seconds - scene.snapshot.skew), tone="quiet")


def _age(scene: Scene, item: Item) -> Cell:
    return _when(scene, item.touched)


def _owner(scene: Scene, item: Item) -> Cell:
    lease = scene.snapshot.lease_over(item.path)
    return Cell(owner_name(scene.snapshot, item) or translate("ui", "unknown"), lease.owner if lease else "")


def _claim(scene: Scene, item: Item) -> Cell:
    if scene.problem(item.path) or item.temp:
        return state_cell(scene, item)
    lease = scene.snapshot.lease_over(item.path)
    expiry = lease_cell(scene, lease) if lease else Cell(translate("ui", "No lease"))
    return Cell(expiry.text, expiry.tip, "running", "accent")


def lease_cell(scene: Scene, lease: Lease) -> Cell:
    problem, state = scene.problem(lease.path), scene.snapshot.state(lease)
    tone = problem.severity.name.lower() if problem else ""
    written = translate("ui", "Last written {time}").format(time=exact(lease.entry.modified - scene.snapshot.skew))
    tip = f"{problem.evidence[lease.path]}\n{written}" if problem else written
    if lease.retired or lease.released:
        return Cell(translate("ui", "Retired"), tip, tone, tone)
    if lease.term is None:
        return Cell(
            translate("ui", "Ownerless") if problem else translate("ui", "No expiry"),
            tip,
            tone or "note",
            tone or "quiet",
        )
    left = lease.term - lease.unwritten(scene.snapshot.now) - scene.elapsed
    tip += "\n" + translate("ui", "Expires {time}").format(time=exact(scene.now + left - scene.snapshot.skew))
    if state is LeaseState.STALE:
        return Cell(translate("ui", "Expired {when}").format(when=ago(-left)), tip, "critical", "critical")
    if left < 0:
        return Cell(translate("ui", "Overdue by {age}").format(age=short_age(-left)), tip, "warning", "warning")
    text = translate("ui", "{age} left").format(age=short_age(left))
    return Cell(text, tip, tone or "ok", tone or "ok", min(left / lease.term, 1) if lease.term else 0)


def _cause(scene: Scene, item: Item) -> Cell:
    state = state_cell(scene, item)
    text = cause_of(item) if scene.state(item) == "failed" else state.text
    return Cell(text, state.tip, state.icon, state.tone)


def _attempts(item: Item) -> int:
    return item.failure.attempts if item.failure else 0


def _reason(item: Item) -> str:
    return item.set_aside.reason if item.set_aside else ""


def _set_aside(scene: Scene, item: Item) -> Cell:
    return Cell(_reason(item), f"{item.set_aside.who}: {_reason(item)}" if item.set_aside else "")


def _size(scene: Scene, row: Archived) -> Cell:
    return Cell(size(row.size) if row.size >= 0 else "", f"{row.size:,}" if row.size >= 0 else "", tone="quiet")


def stage_columns(stage: Stage) -> list[Column]:
    name = Column(translate("ui", "Name"), _name, order=_by_name)
    age = Column(translate("ui", "Age"), _age, 6, True, _by("touched"))
    if stage is Stage.INCOMING:
        return [
            name,
            Column(translate("ui", "State"), state_cell, 13, order=lambda scene: scene.state, changes_with_time=True),
            age,
        ]
    if stage is Stage.PROCESSING:
        owner = Column(
            translate("ui", "Owner"),
            _owner,
            9,
            order=lambda scene: partial(owner_name, scene.snapshot),
            changes_with_time=True,
        )
        return [
            name,
            owner,
            Column(translate("ui", "Lease"), _claim, 12, order=lambda scene: scene.state, changes_with_time=True),
        ]
    if stage is Stage.ARCHIVE:
        finished = Column(
            translate("ui", "When"), lambda scene, row: _when(scene, row.finished), 6, True, _by("finished")
        )
        return [
            Column(name.title, _archived_name, order=_by_name),
            Column(translate("ui", "Size"), _size, 8, True, _by("size")),
            finished,
        ]
    if stage is Stage.ERROR:
        tries = Column(
            translate("ui", "Tries"), lambda _, item: Cell(str(_attempts(item) or "")), 4, True, lambda _: _attempts
        )
        return [name, Column(translate("ui", "Cause"), _cause, 19, order=lambda _: cause_of), tries]
    return [name, Column(translate("ui", "Why"), _set_aside, 17, order=lambda _: _reason), age]


def _holds(scene: Scene, lease: Lease) -> Cell:
    held = scene.snapshot.holdings.get(lease.covers.lower(), ())
    if lease.covers == lease.entry.folder or held:
        words = translate("ui", "1 bundle") if len(held) == 1 else translate("ui", "{count} bundles")
        return Cell(words.format(count=f"{len(held):,}"), lease.path)
    return Cell(lease.entry.name, lease.path)


def lease_columns() -> list[Column]:
    unknown = translate("ui", "unknown")
    return [
        Column(translate("ui", "Owner"), lambda _, lease: Cell(lease.owner_id or unknown), 10),
        Column(translate("ui", "Host"), lambda _, lease: Cell(lease.host or ""), 9),
        Column(translate("ui", "Process"), lambda _, lease: Cell(lease.pid or "", tone="quiet"), 6),
        Column(translate("ui", "Holds"), _holds),
        Column(translate("ui", "Lease"), lease_cell, 20),
    ]


def _happened(scene: Scene, happening: Happening) -> Cell:
    return Cell(happening.what, tone="" if happening.who else "quiet")


def activity_columns() -> list[Column]:
    return [
        Column(translate("ui", "When"), lambda scene, happening: _when(scene, happening.at, ago), 10),
        Column(translate("ui", "What"), _happened),
        Column(translate("ui", "Who"), lambda _, happening: Cell(happening.who), 16),
    ]
