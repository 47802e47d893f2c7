"""Wrong, stepping and sleeping clocks: no live lease is broken, and no dead one is immortal."""

import time

import pytest

from handoff_gui.core import LeaseHeld, LeaseLost, NamedLease
from handoff_gui.core.leases.worker_lease import Run
from handoff_gui.core.recovery.takeover import Takeover
from handoff_gui.core.workers.claim import claim
from handoff_gui.core.workers.ready import list_ready
from handoff_gui.monitor.actions import Answers, apply, plan
from handoff_gui.monitor.diagnosis.checks import diagnose
from handoff_gui.monitor.scan.scanner import Scanner
from tests.sites import HOUR, ShiftedClock

WRONG = [HOUR, -HOUR]


class SteppedClock(ShiftedClock):
    elapsed = 0.0

    def monotonic(self):
        return time.monotonic() + self.elapsed


def site_of(world, ahead=0.0):
    site = world.site()
    site.clock = SteppedClock(ahead)
    return site


def holder(world, ahead=0.0):
    world.send()
    run = Run(site_of(world, ahead), "holder", 60)
    run.open()
    claim(run, *list_ready(run.site))
    return run


def peer(world, ahead=0.0):
    run = Run(site_of(world, ahead), "peer", 60)
    run.open()
    return Takeover(run)


def reclaim(world, ahead):
    return apply(plan(site_of(world, ahead), "reclaim", ["processing"], may_write=True), Answers("tested"))


@pytest.mark.parametrize("owner", [0, *WRONG])
@pytest.mark.parametrize("judge", [0, *WRONG])
class TestWhoeverIsAnHourOut:
    def test_a_live_worker_keeps_its_bundles(self, world, owner, judge):
        run = holder(world, owner)
        assert not reclaim(world, judge).done
        assert not world.operate("quarantine", "processing").done
        assert peer(world, judge).sweep() == 0
        run.renew()

    def test_a_dead_worker_is_reclaimed(self, world, owner, judge):
        world.age(holder(world, owner).lease_path, 300)
        assert not reclaim(world, judge).refused
        assert world.names("incoming") == ["a.csv"]

    def test_a_dead_worker_is_taken_over(self, world, owner, judge):
        world.age(holder(world, owner).lease_path, 300)
        assert peer(world, judge).sweep() == 1

    def test_a_named_lease_is_held_until_it_goes_unwritten(self, world, owner, judge):
        NamedLease(site_of(world, owner), "nightly").acquire()
        assert not apply(plan(site_of(world, judge), "release", ["."], may_write=True), Answers("tested")).done
        with pytest.raises(LeaseHeld):
            NamedLease(site_of(world, judge), "nightly").acquire()
        world.expire_leases()
        NamedLease(site_of(world, judge), "nightly").acquire()


@pytest.mark.parametrize("ahead", WRONG)
def test_a_workers_wrong_clock_is_named(world, ahead):
    holder(world, ahead)
    assert [problem.code for problem in world.problems()] == ["stalled", "clock-skew"]  # with no patience


@pytest.mark.parametrize("step", WRONG)
def test_an_owner_whose_clock_steps_keeps_its_leases(world, step):
    run = holder(world)
    (named := NamedLease(run.site, "nightly")).acquire()
    run.site.clock.seconds += step
    run.check()
    named.renew()
    with pytest.raises(LeaseHeld):
        NamedLease(world.site(), "nightly").acquire()


def test_an_owner_that_slept_asks_the_server_although_its_monotonic_clock_stood_still(world):
    run = holder(world)
    seen = run.site.disk.stat(run.lease_path)
    world.expire_leases()
    reclaim(world, 0)
    run.site.disk.native.stat = lambda *_: seen  # its client still remembers the lease
    run.site.clock.seconds += HOUR
    with pytest.raises(LeaseLost):
        run.check()


def test_a_peer_that_sees_the_servers_clock_jump_ahead_waits_for_the_next_heartbeats(world):
    run, watcher = holder(world), peer(world)
    watcher.sweep()
    world.age(run.lease_path, HOUR)
    watcher.site.clock.elapsed -= HOUR  # the same as the server's clock gaining an hour on ours
    assert watcher.sweep() == 0
    watcher.site.clock.elapsed += 4
    run.renew()


def test_after_the_servers_clock_steps_back_a_dead_worker_is_still_found(world):
    world.age(holder(world).lease_path, -HOUR)
    scanner = Scanner(site_of(world))
    watcher = peer(world)
    assert watcher.sweep() == 0
    scanner.scan()
    for _ in range(20):  # in small steps, which the peer does not take for a jump
        watcher.site.clock.elapsed += 4
        watcher.sweep()
        if scanner.site.clock.elapsed == 0:
            scanner.site.clock.elapsed = 80
            assert "abandoned-claim" in {problem.code for problem in diagnose(scanner.scan())}
    assert world.names("incoming") == ["a.csv"]


def test_after_the_servers_clock_steps_back_a_job_that_waits_still_gets_a_dead_named_lease(world):
    NamedLease(world.site(), "nightly").acquire()
    for path in ("nightly.lock.json", ".handoff/leases/nightly/1.json"):
        world.age(path, -HOUR)
    waiting = NamedLease(site_of(world), "nightly")
    with pytest.raises(LeaseHeld):
        waiting.acquire()
    waiting.site.clock.elapsed += 61
    waiting.acquire()
