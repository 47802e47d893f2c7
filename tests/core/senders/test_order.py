import errno
import os
import threading
import time
from itertools import pairwise

import pytest

from handoff_gui.core import publish
from handoff_gui.core.files.disk_reader import native
from handoff_gui.core.senders.order import Turn
from handoff_gui.core.senders.publisher import Delivery
from handoff_gui.core.senders.sources import Source
from tests.faults.taps import Tap
from tests.sites import BODY, HOUR, ShiftedClock

NOW = int(time.time())


class StoppedClock(Tap):
    """A server that gives everything that is written the same time."""

    def __init__(self, now):
        super().__init__()
        self.now, self.paths = now, {}

    def perform(self, name, *arguments):
        result = super().perform(name, *arguments)
        if name == "open_new":
            self.paths[result] = arguments[0]
        elif name == "close" and (path := self.paths.pop(arguments[0], None)):
            for each in (path, os.path.dirname(path)):
                native.set_time(each, self.now)
        return result


@pytest.fixture
def batch(tmp_path):
    (tmp_path / "batch").mkdir()
    (tmp_path / "batch/a.csv").write_bytes(BODY)
    return tmp_path / "batch"


def send(folder, source, name, tap, **options):
    site = folder.site(**options)
    site.disk.native = tap
    publish(site, source, name=name)


def time_of(folder, name):
    return (folder / "incoming" / name).stat().st_mtime


@pytest.mark.parametrize("kind", ["marked", "folder", "unmarked"])
def test_bundles_sent_within_one_tick_get_rising_times(folder, batch, kind):
    if kind == "unmarked":
        folder.put("handoff.toml", "[files]\ncomplete_when = 'renamed'\n")
    for name in "cba":
        send(folder, batch if kind == "folder" else batch / "a.csv", name, StoppedClock(NOW), clock=ShiftedClock(-HOUR))
    first, second, third = (time_of(folder, name + ".done" * (kind == "marked")) for name in "cba")
    assert NOW == first < second < third < NOW + 0.001


@pytest.mark.parametrize(("step", "expected"), [(1, NOW), (HOUR, NOW - HOUR)])
def test_a_small_step_back_of_the_servers_clock_is_bridged_and_a_large_one_is_followed(folder, batch, step, expected):
    send(folder, batch / "a.csv", "b", StoppedClock(NOW))
    send(folder, batch / "a.csv", "a", StoppedClock(NOW - step))
    assert expected <= time_of(folder, "a.done") < expected + 0.001


def test_a_share_that_refuses_to_set_times_still_gets_the_bundles(folder, batch):
    class Refusing(StoppedClock):
        def set_time(self, *_):
            raise OSError(errno.EPERM, "Operation not permitted")

    for name in "ba":
        send(folder, batch / "a.csv", name, Refusing(NOW))
    assert folder.files("incoming") == ["a", "a.done", "b", "b.done"]


@pytest.mark.parametrize("shift", [-HOUR, HOUR])
def test_no_marker_or_manifest_is_older_than_its_payload_whatever_the_senders_clock(folder, batch, shift):
    folder.age(batch / "a.csv", -HOUR)
    for source in (batch, batch / "a.csv"):
        publish(folder.site(clock=ShiftedClock(shift)), source)
    assert time_of(folder, "a.csv") <= time_of(folder, "a.csv.done")
    assert time_of(folder, "batch/a.csv") <= time_of(folder, "batch/manifest.json")


def test_later_files_hold_no_name_behind_a_slow_one_and_appear_after_it(folder, batch):
    site, names, closed, shown = folder.site(), "dcba", threading.Semaphore(0), []

    def watch(call, *arguments):
        if call == "close":
            closed.release()
        elif call == "move" and arguments[1].endswith(".done"):
            shown.append(arguments[1][-6])

    site.reload()
    site.disk.native = Tap(watch)
    first, *others = (Delivery(site, name, None, None, "", turn) for name, turn in zip(names, Turn.row(4), strict=True))
    threads = [threading.Thread(target=each.copy_from, args=(Source(batch / "a.csv"),), daemon=True) for each in others]
    with first.as_file():
        for thread in reversed(threads):
            thread.start()
            closed.acquire()
        assert [name for name in folder.files("incoming") if ".done" in name or not name.endswith(".tmp")] == []
    for thread in threads:
        thread.join()
    assert shown == list(names)
    assert all(time_of(folder, f"{one}.done") < time_of(folder, f"{other}.done") for one, other in pairwise(names))
