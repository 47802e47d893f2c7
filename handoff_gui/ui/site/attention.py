"""Needs attention: one row for each cause, worst first, each with its repair."""

from operator import attrgetter

from PySide6.QtCore import QModelIndex, Qt, Signal

from handoff_gui.monitor.diagnosis.problems import Action, Cause
from handoff_gui.monitor.words import exact
from handoff_gui.ui.common.commands import commands
from handoff_gui.ui.common.shown_status import ShownStatus
from handoff_gui.ui.common.widgets import translate
from handoff_gui.ui.tables.delegates import ButtonDelegate
from handoff_gui.ui.tables.row_model import Cell, Column
from handoff_gui.ui.tables.table import Table

_BUTTON = 2


def _message(shown: ShownStatus, cause: Cause) -> Cell:
    lead, tone = cause.lead, cause.lead.severity.name.lower()
    text = lead.message
    doubt = next((problem for problem in cause.problems[1:] if problem.code == "in-doubt"), None)
    if doubt:
        text += translate("ui", " ({count} in doubt)").format(count=f"{len(doubt.evidence):,}")
    tip = "\n".join(f"{problem.code}: {problem.message}" for problem in cause.problems)
    if note := cause.acknowledgement:
        known = translate("ui", "Acknowledged by {who} until {time}: {note}")
        text = f"{known.format(who=note.who, time=exact(note.until)[5:16], note=note.note)} · {text}"
        return Cell(text, f"{text}\n{tip}", "note", "quiet")
    return Cell(text, tip, tone)


def _advice(shown: ShownStatus, cause: Cause) -> Cell:
    advice = {
        "abandoned-temp": translate("ui", "Ask the sender first"),
        "missing-marker": translate("ui", "Ask the sender first"),
        "early-marker": translate("ui", "Ask the sender first"),
        "stalled": translate("ui", "Check on its host"),
        "missing-arrival": translate("ui", "Ask the sender"),
        "arrival-due": translate("ui", "Ask the sender"),
        "backlog": translate("ui", "Start a worker"),
        "clock-skew": translate("ui", "Fix that host's clock"),
        "duplicate": translate("ui", "Nothing to do"),
        "unreachable": translate("ui", "Check the share"),
        "ledger-changed": translate("ui", "Run handoff migrate"),
    }
    if cause.key != "backlog":
        advice["backlog"] = translate("ui", "Remove the cause")
    if shown.snapshot.settings.ledger.url and cause.paths == {shown.snapshot.settings.folders.ledger}:
        advice["unreachable"] = translate("ui", "Check the database")
    return Cell(advice.get(cause.lead.code, ""), tone="quiet")


def _button(shown: ShownStatus, cause: Cause) -> Cell:
    if not (action := cause.lead.action):
        return Cell("")
    command = commands()[action]
    if action is Action.ACCEPT:
        return Cell(translate("ui", "Compare…"), command.tip)
    count = len(cause.paths) - sum(len(problem.evidence) for problem in cause.problems if problem.code == "stale-lease")
    return Cell(f"{command.verb} {count:,}…" if count > 1 else f"{command.verb}…", command.tip)


class Attention(Table):
    repair = Signal(object)

    def __init__(self) -> None:
        columns = [Column("", _message), Column("", _advice, 17, True), Column("", _button, 18)]
        super().__init__(translate("ui", "Needs attention"), columns, attrgetter("key"))
        self.horizontalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 9)
        self.setSelectionMode(Table.SelectionMode.SingleSelection)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setItemDelegateForColumn(_BUTTON, ButtonDelegate(self))
        self.setMouseTracking(True)
        self.clicked.connect(self._clicked)
        self.confirmed.connect(self._repair_selected)

    def _clicked(self, index: QModelIndex) -> None:
        if index.column() == _BUTTON:
            self.repair.emit(self.rows[index.row()])

    def _repair_selected(self) -> None:
        for cause in self.selected():
            self.repair.emit(cause)

    def height_for(self, rows: int) -> int:
        return rows * self.verticalHeader().defaultSectionSize() + 4
