"""Edit the files that a site expects, and when."""

from collections.abc import Callable

import msgspec
from PySide6.QtCore import QTimeZone
from PySide6.QtWidgets import QDialogButtonBox, QHeaderView, QTableWidget, QTableWidgetItem, QWidget

from ..core.errors import HandoffError
from ..core.settings import parse_settings
from ..core.site import Site
from ..monitor.settings_file import SettingsFile, with_values
from .settings_dialog import SavingDialog
from .widgets import button, label, translate

_KEYS = ("pattern", "schedule", "time_zone", "count", "warn_minutes", "early_minutes")
_NUMBERS = _KEYS[3:]


class ArrivalsDialog(SavingDialog):
    def __init__(self, parent: QWidget, site: Site, may_write: bool, saved: Callable[[str], None]) -> None:
        super().__init__(parent, site, translate("ui", "Expected arrivals"), (860, 360), saved)
        self.table = QTableWidget(0, len(_KEYS))
        self.table.setTabKeyNavigation(False)
        self.table.setAccessibleName(self.tr("Expected arrivals"))
        titles = [self.tr("Name pattern"), self.tr("Due by"), self.tr("Time zone"), self.tr("Files")]
        self.table.setHorizontalHeaderLabels([*titles, self.tr("Warn (min)"), self.tr("Earliest (min)")])
        self.table.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.table.verticalHeader().hide()
        self.table.itemChanged.connect(self._check)
        self.add_button = button(self.tr("&Add"), self._add)
        for made in (self.add_button, button(self.tr("&Remove"), self._remove)):
            self.box.addButton(made, QDialogButtonBox.ButtonRole.ResetRole)
        advice = self.tr(
            "“Due by” is a time such as 02:30, or a cron line such as 30 2 * * 1-5. A file counts from "
            "“Earliest” minutes before that; left empty, from halfway since the deadline before."
        )
        self.present(label(advice, "quiet", wrap=True), self.table, self.verdict, self.locally)
        self.load(may_write)

    def loaded(self, seen: SettingsFile) -> None:
        try:
            for expected in parse_settings(seen.text.encode(), seen.name).expect:
                self._append(msgspec.structs.asdict(expected))
        except HandoffError as error:
            self.complain(error)
        else:
            self._check()

    def _append(self, values: dict[str, object]) -> None:
        self.table.insertRow(row := self.table.rowCount())
        for index, key in enumerate(_KEYS):
            self.table.setItem(row, index, QTableWidgetItem("" if values.get(key) is None else str(values[key])))

    def _add(self) -> None:
        zone = bytes(QTimeZone.systemTimeZoneId().data()).decode() or "UTC"
        self._append(
            {"pattern": "orders-*.csv", "schedule": "02:30", "time_zone": zone, "count": 1, "warn_minutes": 30}
        )
        self.table.setCurrentCell(self.table.rowCount() - 1, 0)
        self.table.setFocus()
        self.table.edit(self.table.currentIndex())

    def _remove(self) -> None:
        self.table.removeRow(self.table.currentRow())
        self._check()

    def text(self) -> str:
        rows = [
            {
                key: int(typed) if key in _NUMBERS and typed.isdecimal() else typed
                for index, key in enumerate(_KEYS)
                if (cell := self.table.item(row, index)) and (typed := cell.text().strip())
            }
            for row in range(self.table.rowCount())
        ]
        return with_values(self.seen.text if self.seen else "", {"expect": rows})

    def _check(self) -> None:
        try:
            parse_settings(self.text().encode(), self.tr("Not yet right"))
        except HandoffError as error:
            self.allow_saving(str(error), allowed=False)
        else:
            self.allow_saving("")
