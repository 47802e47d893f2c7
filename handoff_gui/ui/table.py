"""A table over a plain list that is sorted and filtered elsewhere. Selection and scroll position survive updates."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from itertools import compress, count, groupby, islice
from typing import Any

from PySide6.QtCore import (
    QAbstractTableModel,
    QItemSelection,
    QItemSelectionModel,
    QModelIndex,
    QObject,
    QPersistentModelIndex,
    Qt,
    Signal,
)
from PySide6.QtGui import QKeyEvent, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QHeaderView, QTableView

from ..monitor.words import printable
from . import theme
from .widgets import tooltip

Index = QModelIndex | QPersistentModelIndex
Role = Qt.ItemDataRole
_ROOT = QModelIndex()
_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


@dataclass(frozen=True)
class Cell:
    text: str
    tip: str = ""
    icon: str = ""
    tone: str = ""
    fraction: float | None = None


@dataclass(frozen=True)
class Column:
    title: str
    cell: Callable[[Any, Any], Cell]
    """Given the scene and the row."""
    width: int = 0
    """In characters. The column with none takes the rest."""
    right: bool = False
    order: Callable[[Any], Callable[[Any], Any]] | None = None
    """Given the scene, the key to sort by."""


class RowModel(QAbstractTableModel):
    def __init__(self, columns: Sequence[Column], parent: QObject) -> None:
        super().__init__(parent)
        self.columns = columns
        self.rows: Sequence[Any] = ()
        self.scene: Any = None
        self._cells: dict[tuple[int, int], Cell] = {}

    def rowCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.rows)

    def columnCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.columns)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        if orientation == Qt.Orientation.Horizontal and role == Role.DisplayRole:
            return self.columns[section].title
        if orientation == Qt.Orientation.Horizontal and role == Role.TextAlignmentRole:
            return _RIGHT if self.columns[section].right else _LEFT
        return None

    def cell(self, index: Index) -> Cell:
        place = index.row(), index.column()
        if place not in self._cells:
            self._cells[place] = self.columns[place[1]].cell(self.scene, self.rows[place[0]])
        return self._cells[place]

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        answer = _ANSWERS.get(role)
        return answer(self.cell(index), self.columns[index.column()]) if answer and index.isValid() else None

    def show(self, rows: Sequence[Any], scene: Any) -> None:
        """Rows come and go at the end as far as Qt knows, which costs nothing; the view then finds its own again."""
        before, after = len(self.rows), len(rows)
        if after > before:
            self.beginInsertRows(_ROOT, before, after - 1)
        elif after < before:
            self.beginRemoveRows(_ROOT, after, before - 1)
        self.rows, self.scene, self._cells = rows, scene, {}
        if after > before:
            self.endInsertRows()
        elif after < before:
            self.endRemoveRows()
        if rows:
            self.dataChanged.emit(self.index(0, 0), self.index(after - 1, len(self.columns) - 1))


_ANSWERS: dict[int, Callable[[Cell, Column], Any]] = {
    Role.DisplayRole: lambda cell, _: printable(cell.text),
    Role.ToolTipRole: lambda cell, _: tooltip(cell.tip or cell.text),
    Role.DecorationRole: lambda cell, _: theme.icon(cell.icon, cell.tone) if cell.icon else None,
    Role.ForegroundRole: lambda cell, _: theme.colour(cell.tone) if cell.tone and cell.tone != "accent" else None,
    Role.TextAlignmentRole: lambda _, column: _RIGHT if column.right else _LEFT,
}


class Table(QTableView):
    chosen = Signal()
    """The user changed the selection."""
    confirmed = Signal()
    resorted = Signal()

    def __init__(
        self,
        name: str,
        columns: Sequence[Column],
        identify: Callable[[Any], Hashable],
        model: type[RowModel] = RowModel,
    ) -> None:
        super().__init__(showGrid=False, wordWrap=False)
        self.setTabKeyNavigation(False)
        self.setAccessibleName(name)
        self._placeholder = ""
        self._updating = False
        self.identify = identify
        self.table = model(columns, self)
        self.setModel(self.table)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableView.SelectionMode.ExtendedSelection)
        self.setEditTriggers(QTableView.EditTrigger.NoEditTriggers)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 5)
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        header = self.horizontalHeader()
        header.setHighlightSections(False)
        header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        sortable = any(column.order for column in columns)
        header.setSectionsClickable(sortable)
        header.setSortIndicatorShown(sortable)
        header.setSortIndicatorClearable(True)
        for index, column in enumerate(columns):
            header.resizeSection(index, column.width * self.fontMetrics().horizontalAdvance("0") + 12)
        if sortable:
            header.sectionPressed.disconnect()  # or a click on a title would select its whole column
            header.sectionEntered.disconnect()
        header.sortIndicatorChanged.connect(self.resorted)

    @property
    def rows(self) -> Sequence[Any]:
        return self.table.rows

    @property
    def placeholder(self) -> str:
        """What an empty table says."""
        return self._placeholder

    @placeholder.setter
    def placeholder(self, text: str) -> None:
        if text != self._placeholder:
            self._placeholder = text
            self.viewport().update()

    @property
    def sorting(self) -> tuple[int, bool]:
        """The column, or -1 for the natural order, and whether it is descending."""
        header = self.horizontalHeader()
        return header.sortIndicatorSection(), header.sortIndicatorOrder() == Qt.SortOrder.DescendingOrder

    def selected(self) -> list[Any]:
        spans = sorted({(span.top(), span.bottom()) for span in self.selectionModel().selection() if span.isValid()})  # type: ignore[attr-defined]
        return [row for top, bottom in spans for row in self.rows[top : bottom + 1]]

    def deselect(self) -> None:
        self._updating = True
        self.clearSelection()
        self._updating = False

    def show_rows(self, rows: Sequence[Any], scene: Any) -> None:
        if rows is self.rows:
            self.table.show(rows, scene)
            return
        old, identify = self.rows, self.identify
        selected = set(map(identify, self.selected()))
        current, top = self.currentIndex().row(), self.verticalScrollBar().value()
        marks = [identify(old[row]) if first <= row < len(old) else None for row, first in ((current, 0), (top, 1))]
        wanted = selected | set(marks) - {None}
        # Rows mostly come and go at one end, so look there before going through a million.
        grown = len(rows) - len(old)
        guesses = sorted({row for row in (current, top, current + grown, top + grown) if 0 <= row < len(rows)})
        found = [row for row in guesses if identify(rows[row]) in wanted]
        if len(found) < len(wanted):
            found = list(islice(compress(count(), map(wanted.__contains__, map(identify, rows))), len(wanted)))
        self._updating = True
        self.setAutoScroll(False)
        try:
            self.clearSelection()
            self.table.show(rows, scene)
            places = {identify(rows[row]): row for row in found}
            self._select([row for key, row in places.items() if key in selected])
            if marks[0] in places:
                index = self.table.index(places[marks[0]], max(self.currentIndex().column(), 0))
                self.selectionModel().setCurrentIndex(index, QItemSelectionModel.SelectionFlag.NoUpdate)
            if marks[1] in places:
                self.updateGeometries()
                self.verticalScrollBar().setValue(places[marks[1]])
        finally:
            self.setAutoScroll(True)
            self._updating = False

    def _select(self, rows: list[int]) -> None:
        selection, last = QItemSelection(), len(self.table.columns) - 1
        for _, run in groupby(enumerate(rows), lambda pair: pair[1] - pair[0]):
            members = [row for _, row in run]
            selection.select(self.table.index(members[0], 0), self.table.index(members[-1], last))
        self.selectionModel().select(selection, QItemSelectionModel.SelectionFlag.Select)

    def selectionChanged(self, selected: QItemSelection, deselected: QItemSelection) -> None:
        super().selectionChanged(selected, deselected)
        if not self._updating:
            self.chosen.emit()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.confirmed.emit()
        super().keyPressEvent(event)

    def keyboardSearch(self, search: str) -> None:
        """Qt's own would ask Python about every row. The search box does this job."""

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        columns = self.table.columns
        widest = next(index for index, column in enumerate(columns) if not column.width)
        others = sum(self.columnWidth(index) for index in range(len(columns)) if index != widest)
        self.setColumnWidth(widest, max(self.viewport().width() - others, 70))

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not self.rows:
            with QPainter(self.viewport()) as painter:
                painter.setPen(theme.colour("quiet"))
                flags = Qt.AlignmentFlag.AlignCenter.value | Qt.TextFlag.TextWordWrap.value
                painter.drawText(self.viewport().rect().adjusted(12, 0, -12, 0), flags, self.placeholder)
