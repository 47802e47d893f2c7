"""Hand the night over: a report as a file, or a summary on the clipboard."""

from datetime import datetime
from functools import partial

from PySide6.QtCore import QStandardPaths, Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QFileDialog

from handoff_gui.monitor.reports import DEFAULT_SPAN, summary, write_report
from handoff_gui.ui.common.tasks import in_background
from handoff_gui.ui.common.widgets import translate
from handoff_gui.ui.site.site_view import SiteView


def copy_summary(view: SiteView) -> None:
    if shown := view.shown:
        outage = f"{view.outage} This is the last good picture.\n" if view.outage else ""
        QGuiApplication.clipboard().setText(outage + summary(shown.status, view.site.name))
        view.remark.mention(translate("ui", "The summary is on the clipboard."))


def choose_report_file(view: SiteView) -> None:
    forms = {translate("ui", "Web page (*.html)"): "html", translate("ui", "Spreadsheet (*.csv)"): "csv"}
    documents = QStandardPaths.writableLocation(QStandardPaths.StandardLocation.DocumentsLocation)
    dialog = QFileDialog(view, translate("ui", "Save a report of the last 24 hours"), documents)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setNameFilters(list(forms))
    dialog.setDefaultSuffix("html")
    dialog.selectFile(f"handoff-{datetime.now():%Y-%m-%d-%H%M}")
    dialog.filterSelected.connect(lambda form: dialog.setDefaultSuffix(forms[form]))
    dialog.fileSelected.connect(partial(save_report, view))
    dialog.open()


def save_report(view: SiteView, path: str) -> None:
    if shown := view.shown:
        work = partial(write_report, view.site, shown.status, path, shown.now - DEFAULT_SPAN, shown.picture.happenings)
        saved = translate("ui", "Saved {path}").format(path=path)
        in_background(view, work, lambda _: view.remark.mention(saved), view.report_error)
