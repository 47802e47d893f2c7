"""A site's health as a badge, and one notification for each new cause."""

import time
from dataclasses import dataclass

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QSystemTrayIcon

from handoff_gui.core import NotASite
from handoff_gui.monitor.looking import Severity, Stage
from handoff_gui.ui.common import theme
from handoff_gui.ui.common.widgets import translate
from handoff_gui.ui.site.site_view import SiteView

_FORGET_AFTER = 600.0
_MOST_AT_ONCE = 3


@dataclass(frozen=True)
class Health:
    tone: str
    words: str
    alarms: dict[str, str]
    """The message of each cause that nobody has acknowledged."""


def health_of(view: SiteView) -> Health:
    if isinstance(view.outage, NotASite) and not view.shown:
        return Health("warning", translate("ui", "not set up"), {})
    if view.outage:
        return Health("critical", translate("ui", "not readable"), {"outage": str(view.outage)})
    if not (shown := view.shown):
        return Health("ready", "", {})
    causes = [cause for cause in shown.status.causes if not cause.acknowledgement]
    set_aside = shown.snapshot.counts[Stage.QUARANTINE]
    counts = (
        (len(causes), translate("ui", "1 problem") if len(causes) == 1 else translate("ui", "{count} problems")),
        (len(shown.status.causes) - len(causes), translate("ui", "{count} acknowledged")),
        (set_aside, translate("ui", "{count} quarantined")),
    )
    words = ", ".join(text.format(count=f"{count:,}") for count, text in counts if count)
    worst = min((cause.lead.severity for cause in causes), default=Severity.NOTE)
    return Health(worst.name.lower() if words else "ok", words, {cause.key: cause.lead.message for cause in causes})


class Alerts(QObject):
    notified = Signal(str, str)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.tray = QSystemTrayIcon(theme.icon("app"), self)
        self._last_seen: dict[str, dict[str, float]] = {}
        self._shown = ("", "")
        if QSystemTrayIcon.isSystemTrayAvailable():
            self.tray.show()
            self.notified.connect(
                lambda title, text: self.tray.showMessage(title, text, QSystemTrayIcon.MessageIcon.Warning)
            )

    def observe(self, view: SiteView, health: Health) -> None:
        """What is wrong at the first look is on the screen already. A cause that flickers is told once."""
        if not (view.shown or view.outage):
            return
        now, known = time.monotonic(), self._last_seen.get(view.site.root)
        recent = {key: at for key, at in (known or {}).items() if now - at < _FORGET_AFTER or view.outage}
        news = [message for key, message in health.alarms.items() if key not in recent] if known is not None else []
        self._last_seen[view.site.root] = recent | dict.fromkeys(health.alarms, now)
        if len(news) > _MOST_AT_ONCE:
            news = [self.tr("{count} new problems. {first}").format(count=len(news), first=news[0])]
        for message in news:
            self.notified.emit(view.site.name, message)

    def show_overall(self, healths: list[Health], title: str) -> None:
        tone = next((tone for tone in ("critical", "warning") if any(each.tone == tone for each in healths)), "app")
        if (tone, title) != self._shown:
            self._shown = tone, title
            self.tray.setIcon(theme.icon(tone))
            self.tray.setToolTip(title)
