"""A table over a plain list that is sorted and filtered elsewhere. Selection and scroll position survive updates."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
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

from ..core.stepwise import joined
from ..monitor.words import printable
from . import theme
from .place import Identify, Move, Place, carry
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
    changes_with_time: bool = False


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
    """The user changed the selection, or chose it again."""
    confirmed = Signal()
    resorted = Signal()

    def __init__(
        self,
        name: str,
        columns: Sequence[Column],
        identify: Identify,
        model: type[RowModel] = RowModel,
    ) -> None:
        super().__init__(showGrid=False, wordWrap=False)
        self.setTabKeyNavigation(False)
        self.setAccessibleName(name)
        self._placeholder = ""
        self._updating = False
        self._selected: list[Any] | None = None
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
        # With the table's selection, it would ask Python about every selected row each time that it is drawn.
        header.setSelectionModel(QItemSelectionModel(self.table, header))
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
        self.pressed.connect(self.chosen)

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

    @property
    def place(self) -> Place:
        spans = {(span.top(), span.bottom()) for span in self.selectionModel().selection() if span.isValid()}  # type: ignore[attr-defined]
        return Place(tuple(sorted(spans)), self.currentIndex().row(), self.verticalScrollBar().value() or -1)

    def selected(self) -> list[Any]:
        if self._selected is None:
            self._selected = joined(self.place.selected(self.rows))
        return self._selected

    def deselect(self) -> None:
        self._updating = True
        self.clearSelection()
        self._updating = False

    def show_rows(self, rows: Sequence[Any], scene: Any, move: Move | None = None) -> None:
        """`move` spares looking for the user's place, unless they have left it since."""
        if rows is self.rows:
            self.table.show(rows, scene)
            return
        if not (move and move.old_rows is self.rows and move.old == self.place):
            move = carry(self.place, self.rows, rows, self.identify)
        self._updating = True
        self.setAutoScroll(False)
        try:
            self.clearSelection()
            self.table.show(rows, scene)
            self._go_to(move.new)
        finally:
            self.setAutoScroll(True)
            self._updating, self._selected = False, None

    def _go_to(self, place: Place) -> None:
        selection, index = QItemSelection(), self.table.index
        for first, last in place.spans:
            selection.select(index(first, 0), index(last, len(self.table.columns) - 1))
        self.selectionModel().select(selection, QItemSelectionModel.SelectionFlag.Select)
        if place.current >= 0:
            current = index(place.current, max(self.currentIndex().column(), 0))
            self.selectionModel().setCurrentIndex(current, QItemSelectionModel.SelectionFlag.NoUpdate)
        if place.top >= 0:
            self.updateGeometries()
            self.verticalScrollBar().setValue(place.top)

    def selectionChanged(self, selected: QItemSelection, deselected: QItemSelection) -> None:
        self._selected = None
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
