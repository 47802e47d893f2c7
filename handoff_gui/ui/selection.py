"""What an action would be for: the rows or the cause that the operator chose last, and never anything else."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice

from PySide6.QtCore import QObject, Signal

from ..monitor.problems import Action, Cause
from .commands import Row, commands
from .panes import Panes
from .scene import Scene
from .table import Table

_ROWS_ASKED = 500


class Selection(QObject):
    changed = Signal()
    cause_chosen = Signal()

    def __init__(self, panes: Panes) -> None:
        super().__init__(panes)
        self.actions: set[Action] = set()
        """Those that suit some of it."""
        self._panes = panes
        self._scene: Scene | None = None
        self._table: Table | None = None
        self._had_rows = False
        for table in panes.tables:
            table.chosen.connect(partial(self._chosen, table))

    @property
    def subjects(self) -> Sequence[Row | Cause]:
        """Rows that have gone leave nothing: their cause, which may still be the filter, does not take their place."""
        return self._table.selected() if self._table and self._table is not self._panes.activity else []

    @property
    def has_gone(self) -> bool:
        return bool(self._table and self._had_rows and not self._table.selected())

    @property
    def cause(self) -> Cause | None:
        """The selected cause, or that of the selected row."""
        first, scene = next(iter(self.subjects), None), self._scene
        if isinstance(first, Cause) or not (first and scene):
            return first if isinstance(first, Cause) else None
        problem = scene.problem(first.path)
        return next((cause for cause in scene.status.causes if problem and cause.key == problem.cause), None)

    def targets(self, action: Action) -> list[str]:
        scene, suits = self._scene, commands()[action].suits
        return list({row.path: None for row in self._rows(scene) if suits(scene, row)}) if scene else []

    def show_scene(self, scene: Scene) -> None:
        self._scene = scene
        self._update()

    def clear(self) -> None:
        for table in self._panes.tables:
            table.deselect()
        self._table = None
        self._update()

    def _chosen(self, chosen: Table) -> None:
        attention = self._panes.attention
        self._table, self._had_rows = chosen, chosen is not attention and bool(chosen.selected())
        for table in self._panes.tables:
            if table not in (chosen, attention):  # a selected cause stays, as the panes' filter
                table.deselect()
        if chosen is attention:
            self.cause_chosen.emit()
        self._update()

    def _update(self) -> None:
        if scene := self._scene:
            rows = list(self._rows(scene, _ROWS_ASKED))
            self.actions = {action for action, each in commands().items() if any(each.suits(scene, x) for x in rows)}
        self.changed.emit()

    def _rows(self, scene: Scene, limit: int | None = None) -> Iterator[Row]:
        leases = {lease.path: lease for lease in scene.snapshot.leases}
        for subject in islice(self.subjects, limit):
            if isinstance(subject, Cause):
                paths = (path for problem in subject.problems for path in islice(problem.evidence, limit))
                yield from filter(None, (leases.get(path) or scene.snapshot.item_at(path) for path in paths))
            else:
                yield subject
