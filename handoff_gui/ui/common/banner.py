"""A strip with one message, for an outage, for an action's progress and for its result."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QFrame, QLabel, QProgressBar, QPushButton, QSizePolicy, QToolButton

from handoff_gui.monitor.words import printable

from . import theme
from .widgets import button, label, row

_MENTION_MILLISECONDS = 8000


class Banner(QFrame):
    def __init__(self, name: str, closable: bool = False) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.message, self._icon = label(wrap=True), QLabel()
        self.message.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        self.progress = QProgressBar(textVisible=False)
        self.progress.setMaximumSize(220, 12)
        self.buttons: list[QPushButton] = []
        self._close = QToolButton(autoRaise=True)
        self._close.setAccessibleName(self.tr("Close this message"))
        self._close.clicked.connect(self.hide)
        self._closable = closable
        self._fading = QTimer(self, singleShot=True, interval=_MENTION_MILLISECONDS)
        self._fading.timeout.connect(self.hide)
        self._row = row(self._icon, self.message, self.progress, self._close)
        self._row.setContentsMargins(8, 3, 4, 3)
        self.setLayout(self._row)
        self.setMinimumHeight(32)
        self.hide()

    def tell(
        self, tone: str, text: str, offers: Sequence[tuple[str, Callable[[], object]]] = (), busy: bool = False
    ) -> None:
        self._fading.stop()
        self.set_tone(tone)
        self._close.setVisible(self._closable and not busy)
        self.say(text)
        self.progress.setVisible(busy)
        if self._closable or [each.text() for each in self.buttons] != [words for words, _ in offers]:
            for old in self.buttons:
                old.hide()
                old.deleteLater()
            self.buttons = [button(words, pressed) for words, pressed in offers]
            for made in self.buttons:
                self._row.insertWidget(self._row.count() - 1, made)
        self.show()

    def mention(self, text: str) -> None:
        """Good news, which goes by itself."""
        self.tell("ok", text)
        self._fading.start()

    def set_tone(self, tone: str) -> None:
        if self.property("tone") != tone:
            self.setProperty("tone", tone)
            self.style().polish(self)
        self._icon.setPixmap(theme.icon(tone).pixmap(16))
        self._close.setIcon(theme.icon("close"))

    def say(self, text: str) -> None:
        self.message.setText(printable(text[:600]))

    def redraw(self) -> None:
        self.set_tone(self.property("tone") or "note")
