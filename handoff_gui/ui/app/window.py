"""What the frame holds: a tab for each site, one search box, and the buttons."""

import os
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QLineEdit, QMessageBox, QStackedWidget, QTabBar, QToolButton, QWidget

from handoff_gui.core import HandoffError, Site
from handoff_gui.ui.common import theme
from handoff_gui.ui.common.widgets import Line, caption, column, label, row, tooltip
from handoff_gui.ui.dialogs.small_dialogs import ask_to_stop, tell
from handoff_gui.ui.site.acting import Acting
from handoff_gui.ui.site.explanation import Welcome
from handoff_gui.ui.site.site_view import SiteView
from handoff_gui.ui.tables.table import Table

from .alerts import Alerts, health_of
from .crashes import log_path
from .frame import Frame
from .launch import Launch
from .menus import Menus

if TYPE_CHECKING:
    from handoff_gui.monitor.setup.demo import Demo

_RECENT = 8
_ROOM_FOR_WORDS = 2


class Window(QWidget):
    def __init__(self, frame: Frame, launch: Launch) -> None:
        super().__init__(frame)
        self.frame, self.preferences = frame, frame.preferences
        self.views: list[SiteView] = []
        self._launch = launch
        self._demo: Demo | None = None
        self._complaint: QMessageBox | None = None
        self._cancelled: list[Acting] = []
        """Those of sites that were closed during an action."""
        self.menus, self.alerts = Menus(self, parent=self), Alerts(self)
        self._build()
        frame.dropped.connect(self.open_site)
        frame.closing.connect(self._shut)
        frame.may_close = lambda: self._may_close(self.views, frame.close_unasked)
        self.alerts.tray.activated.connect(frame.come_forward)
        self.alerts.tray.messageClicked.connect(frame.come_forward)
        QGuiApplication.styleHints().colorSchemeChanged.connect(self._redraw)
        for root in launch.sites or ([] if launch.demo else self.preferences.paths("open")):
            self.open_site(root)
        self.tabs.setCurrentIndex(0)
        if launch.demo:
            self.open_demo()
        if not self.views:
            self.show_welcome()
        frame.setCentralWidget(self)
        self._redraw()

    def _build(self) -> None:
        self.tabs = QTabBar(drawBase=False, expanding=False, elideMode=Qt.TextElideMode.ElideMiddle)
        self.tabs.setObjectName("sites")
        self.tabs.setAccessibleName(self.tr("Sites"))
        self.tabs.currentChanged.connect(self._switch)
        self.tabs.tabBarClicked.connect(self._switch)
        self._add_site = QToolButton(autoRaise=True)
        self._add_site.setToolTip(self.tr("Open another site (Ctrl+O)"))
        self._add_site.setAccessibleName(self.tr("Open another site"))
        self._add_site.clicked.connect(self.show_welcome)
        self.search = QLineEdit(placeholderText=self.tr("Search by name, key or owner"), clearButtonEnabled=True)
        self.search.setAccessibleName(self.tr("Search"))
        self.search.setFixedWidth(240)
        self._search_icon = self.search.addAction(theme.icon("search"), QLineEdit.ActionPosition.LeadingPosition)
        self.search.textEdited.connect(lambda text: self.view.search(text) if self.view else None)
        self.welcome, self._pages = Welcome(), QStackedWidget()
        self.welcome.site_chosen.connect(self.open_site)
        self.welcome.demo_chosen.connect(self.open_demo)
        self._pages.addWidget(self.welcome)
        self.read_only, self.place = label(style="heading"), Line("quiet", Qt.AlignmentFlag.AlignRight)
        self.place.setMinimumWidth(620)
        # The menu bar's spare room, because every line counts on a 768-pixel screen.
        self._corner = QWidget()
        column(self._corner, row(self.read_only, self.place), margin=3)
        self.frame.menuBar().setCornerWidget(self._corner)
        top = row(
            self.tabs, self._add_site, None, *self.menus.buttons.values(), self.menus.more, self.search, spacing=4
        )
        column(self, top, self._pages, margin=6, spacing=6)

    @property
    def view(self) -> SiteView | None:
        page = self._pages.currentWidget()
        return page if isinstance(page, SiteView) else None

    def open_site(self, root: str) -> None:
        try:
            site = Site(root, grace=self._launch.grace)
        except HandoffError as error:
            tell(self, self.tr("Open a site"), str(error))
            return
        self._show_site(site)
        recent = [site.root, *(path for path in self.preferences.paths("recent") if path != site.root)]
        self.preferences.set_paths("recent", recent[:_RECENT])
        self._remember_open_sites()

    def open_demo(self) -> None:
        from handoff_gui.monitor.setup.demo import Demo  # 21 ms, for the code of senders and workers

        if not self._demo:
            self._demo = Demo()
            self._demo.start()
        self._show_site(Site(self._demo.root, grace=self._launch.grace))

    def _show_site(self, site: Site) -> None:
        roots = [os.path.normcase(view.site.root) for view in self.views]
        if os.path.normcase(site.root) not in roots:
            roots.append(os.path.normcase(site.root))
            self.views.append(view := SiteView(site, self._launch.read_only))
            view.panes.restore(self.preferences)
            view.changed.connect(self._refresh)
            view.panes.show_all.clicked.connect(self.show_everything)
            for table in view.panes.tables:
                table.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
                table.customContextMenuRequested.connect(partial(self._context_menu, table))
            self._pages.addWidget(view)
            self.tabs.addTab("")
        self._switch(roots.index(os.path.normcase(site.root)))

    def _context_menu(self, table: Table, place: QPoint) -> None:
        self.menus.repairs.popup(table.viewport().mapToGlobal(place))

    def _switch(self, index: int) -> None:
        if 0 <= index < len(self.views):
            view = self.views[index]
            self.tabs.setCurrentIndex(index)
            self._pages.setCurrentWidget(view)
            view.panes.attention.setFocus()
        self._refresh()

    def next_site(self) -> None:
        self._switch((self.tabs.currentIndex() + bool(self.view)) % len(self.views) if self.views else 0)

    def show_welcome(self) -> None:
        self._pages.setCurrentWidget(self.welcome)
        self.welcome.offer(self.preferences.paths("recent"))
        self._refresh()

    def _may_close(self, views: list[SiteView], close: Callable[[], None]) -> bool:
        if busy := [view.site.name for view in views if view.acting.cancel and not view.outage]:
            ask_to_stop(self, ", ".join(busy), close)
        return not busy

    def close_site(self, view: SiteView) -> None:
        if self._may_close([view], partial(self._remove, view)):
            self._remove(view)

    def _remove(self, view: SiteView) -> None:
        view.panes.remember(self.preferences)
        if view.acting.cancel:
            self._cancelled.append(view.acting)
        view.shut()
        index = self.views.index(view)
        del self.views[index]
        self._pages.removeWidget(view)
        view.deleteLater()
        self.tabs.removeTab(index)
        self._remember_open_sites()
        if self.views:
            self._switch(self.tabs.currentIndex())
        else:
            self.show_welcome()

    def _remember_open_sites(self) -> None:
        roots = [view.site.root for view in self.views if not (self._demo and view.site.root == self._demo.root)]
        self.preferences.set_paths("open", roots)

    def begin_search(self) -> None:
        self.search.setFocus()
        self.search.selectAll()

    def show_everything(self) -> None:
        self.search.clear()
        if self.view:
            self.view.show_everything()
        else:
            self._switch(self.tabs.currentIndex())

    def set_theme(self, choice: str) -> None:
        self.preferences.setValue("theme", choice)
        self._redraw()

    def _redraw(self) -> None:
        theme.apply(self.preferences.theme)
        self.menus.draw_icons()
        self._add_site.setIcon(theme.icon("add"))
        self._search_icon.setIcon(theme.icon("search", "quiet"))
        for view in self.views:
            view.panes.details.render_page()
            view.result.redraw()
            view.remark.redraw()

    def _refresh(self) -> None:
        healths, current = [health_of(view) for view in self.views], self.view
        for index, (view, health) in enumerate(zip(self.views, healths, strict=True)):
            has_room = len(self.views) <= _ROOM_FOR_WORDS or view is current
            words = health.words if has_room else str(len(health.alarms) or "")
            text, icon = caption(view.site.name[:40]) + (f" · {words}" if words else ""), theme.icon(health.tone)
            if (text, icon.cacheKey()) != (self.tabs.tabText(index), self.tabs.tabIcon(index).cacheKey()):
                self.tabs.setTabText(index, text)
                self.tabs.setTabIcon(index, icon)
            self.tabs.setTabToolTip(index, tooltip(f"{view.site.root}\n{health.words}".strip()))
            self.alerts.observe(view, health)
        count = sum(len(health.alarms) for health in healths)
        title = f"{current.site.name} – Handoff Monitor" if current else "Handoff Monitor"
        self.frame.setWindowTitle((f"({count:,}) " if count else "") + title.replace("[*]", "[*][*]"))
        self.alerts.show_overall(healths, f"({count:,}) Handoff Monitor" if count else "Handoff Monitor")
        self.place.say(f"{_shortened(current.site.root)} · {current.freshness()}" if current else "")
        if (why := current.why_read_only() if current else "") != self.read_only.text():
            self.read_only.setText(why)
            self._corner.adjustSize()
            self.frame.menuBar().setCornerWidget(self._corner)
        self.search.setEnabled(bool(current))
        if current and self.search.text().strip() != current.search_text:
            self.search.setText(current.search_text)
        self.menus.enable(current)

    def show_unexpected(self, error: BaseException) -> None:
        if self._complaint:  # an error that repeats must not bury the window
            return
        text = self.tr("Something unexpected went wrong. The window goes on working.\n\n{error}\n\nThe log is {path}")
        self._complaint = tell(self, self.tr("Unexpected error"), text.format(error=repr(error)[:600], path=log_path()))
        self._complaint.finished.connect(lambda: setattr(self, "_complaint", None))

    def _shut(self) -> None:
        if self.view:
            self.view.panes.remember(self.preferences)
        self.preferences.sync()
        self.alerts.tray.hide()
        for view in self.views:
            view.shut()
        for acting in (*self._cancelled, *(view.acting for view in self.views)):
            acting.wait_for_last_steps()  # what a dead share cuts off is named at the next look
        if self._demo:
            self._demo.stop()


def _shortened(path: str) -> str:
    return path if len(path) <= 52 else f"{path[:20]}…{path[-31:]}"
