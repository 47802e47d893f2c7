import errno
import json
import shutil
import threading
import time

import pytest

from handoff_gui.core import BadInput, LeaseHeld, LeaseLost, NamedLease, Site, lock
from handoff_gui.core.basics.environment import Clock
from handoff_gui.core.errors import NotASite, Unreachable
from handoff_gui.core.leases import holding
from tests.faults.taps import Tap
from tests.windows.system import eventually


def abandon(folder, name="nightly"):
    held = NamedLease(folder.site(), name, "first")
    held.acquire()
    for path in (f"{name}.lock.json", f".handoff/leases/{name}/{held.generation}.json"):
        folder.age(path, 3600)
    return held


def owner(folder):
    return json.loads((folder / "nightly.lock.json").read_bytes())["ownerId"]


def test_a_lock_shows_its_owner_shuts_others_out_and_is_gone_afterwards(folder):
    with lock(folder, "nightly", owner="first") as held:
        assert owner(folder) == "first"
        with pytest.raises(LeaseHeld, match="held by first"), lock(folder, "NIGHTLY"):
            pass
    assert not (folder / "nightly.lock.json").exists()
    with lock(folder, "nightly") as later:
        assert later.generation > held.generation


def test_the_heartbeat_rewrites_the_lease_in_place_at_one_length(folder):
    with lock(folder, "nightly", lease=0.6):
        first = (folder / "nightly.lock.json").read_bytes()
        while (renewed := (folder / "nightly.lock.json").read_bytes()) == first:
            time.sleep(0.02)
    assert len(renewed) == len(first)


def test_a_stale_lease_is_taken_over_and_its_late_heartbeat_and_release_change_nothing(folder):
    first = abandon(folder)
    with lock(folder.site(), "nightly", owner="second"):
        with pytest.raises(LeaseLost):
            first.renew()
        first.release()
        assert owner(folder) == "second"


def test_an_operators_release_cannot_be_undone_by_a_late_heartbeat(folder):
    first = abandon(folder)
    assert not folder.act("release", "nightly.lock.json").refused
    with pytest.raises(LeaseLost):
        first.renew()
    assert not (folder / "nightly.lock.json").exists()


def test_another_programs_lock_counts_until_it_is_stale(folder):
    folder.lease("nightly.lock.json", "dotnet")
    with pytest.raises(LeaseHeld, match="dotnet"), lock(folder.site(), "nightly"):
        pass
    folder.lease("nightly.lock.json", "dotnet", age=3600)
    with lock(folder.site(), "nightly", owner="ours"):
        assert owner(folder) == "ours"


def test_a_lock_with_no_expiry_waits_for_a_person(folder):
    folder.put("nightly.lock.json", b"", age=3600)
    with pytest.raises(LeaseHeld, match="it is empty"), lock(folder.site(), "nightly"):
        pass


def test_a_name_that_leads_elsewhere_is_refused(folder):
    with pytest.raises(BadInput), lock(folder, "../other"):
        pass


def test_a_folder_that_is_no_site_is_refused_and_nothing_is_written(folder, tmp_path):
    (bare := tmp_path / "bare").mkdir()
    for place in (bare, folder / "incoming"):
        with pytest.raises(NotASite), lock(place, "nightly"):
            pass
        assert not list(place.iterdir())


def test_a_site_that_was_unmounted_since_the_last_look_is_refused(folder):
    (site := Site(folder)).require_site()
    shutil.rmtree(folder / "incoming")
    with pytest.raises(NotASite), lock(site, "nightly"):
        pass
    assert not list(folder.root.iterdir())


class StillClock(Clock):
    """Moves only when it is told to."""

    def __init__(self):
        self.wall, self.elapsed = time.time(), 0.0

    def now(self):
        return self.wall + self.elapsed

    def monotonic(self):
        return self.elapsed


class Share:
    """While `outage` is set, each call fails or hangs."""

    def __init__(self, folder):
        self.outage = None
        self.met, self.back = threading.Event(), threading.Event()
        self.clock = StillClock()
        self.site = folder.site(clock=self.clock)
        self.site.disk.native = Tap(self.before)

    def before(self, *_):
        if outage := self.outage:
            self.met.set()
            if outage == "hangs":
                self.back.wait()
            raise OSError(errno.EIO, "Host is down")


@pytest.fixture
def share(folder, monkeypatch):
    monkeypatch.setattr(holding, "_BRIEFLY", 0.3)
    yield (share := Share(folder))
    share.back.set()


@pytest.mark.parametrize("outage", ["fails", "hangs"])
def test_a_holder_that_cannot_renew_gives_up_within_its_term_and_leaves_without_the_share(share, outage):
    told = []
    with (
        pytest.raises(LeaseLost, match="renewed in time"),
        lock(share.site, "nightly", lease=0.3, on_loss=lambda: told.append(1)) as held,
    ):
        share.outage = outage
        share.met.wait()
        share.clock.elapsed = 0.28
        eventually(lambda: told)
        assert held.lost.is_set()
    assert told == [1]


def test_a_holder_that_was_frozen_past_its_term_learns_it_from_its_first_check(folder, share):
    (held := NamedLease(share.site, "nightly")).acquire()
    share.clock.elapsed = 60
    with pytest.raises(LeaseLost):
        held.check()


def test_a_holder_that_slept_and_wakes_without_its_share_gives_up(share):
    with pytest.raises(LeaseLost), lock(share.site, "nightly", lease=6) as held:
        share.outage = "fails"
        share.clock.wall += 3600
        share.met.wait()
        share.clock.elapsed = 1
        held.lost.wait()


def test_an_outage_within_the_term_does_not_end_the_job(folder, share):
    with lock(share.site, "nightly", lease=0.9) as held:
        share.outage = "fails"
        share.met.wait()
        share.clock.elapsed = 0.7
        held.check()
        share.outage = None
        eventually(lambda: held.time_left() > 0.8)
        share.clock.elapsed = 1.4
    assert not (folder / "nightly.lock.json").exists()


def test_a_short_outage_as_the_job_ends_is_waited_out(folder, share):
    def recover():
        share.met.wait()
        share.outage = None

    with lock(share.site, "nightly"):
        share.outage = "fails"
        threading.Thread(target=recover).start()
    assert not (folder / "nightly.lock.json").exists()


@pytest.mark.parametrize("outage", ["fails", "hangs"])
def test_a_share_that_dies_as_the_job_ends_is_reported_and_not_waited_for(share, outage):
    with pytest.raises(Unreachable), lock(share.site, "nightly", lease=0.3):
        share.outage = outage
