"""A named lease has one owner, whoever races for it."""

import os
from contextlib import suppress

import pytest

from handoff_gui.core import HandoffError, LeaseHeld, LeaseLost, NamedLease
from tests.faults.taps import CALLS, Interrupted, LostReplies, OldLooks, Replacing, Tap, Turns
from tests.faults.world import each_world, noting, seeds
from tests.sites import HOUR


def stale_holder(world, tap=None):
    held = NamedLease(world.site(tap), "nightly", "old")
    held.acquire()
    held.site.clock.seconds += HOUR
    world.expire_leases()
    return held


def winners(world, seed, share, contend, rivals=8):
    turns, won = Turns(seed), []

    def rival(number):
        with suppress(HandoffError):
            contend(NamedLease(world.site(share(turns.switch)), "nightly", f"rival-{number}"))
            won.append(number)

    turns.run([lambda number=number: rival(number) for number in range(rivals)])
    return won


@pytest.mark.parametrize("share", [Tap, OldLooks, Replacing, LostReplies])
@pytest.mark.parametrize("left_by", ["ours", "another program"])
def test_of_eight_rivals_for_a_stale_lease_exactly_one_wins(tmp_path, share, left_by):
    for seed, world in each_world(tmp_path, seeds(10)):
        if left_by == "ours":
            stale_holder(world)
        else:
            world.lease("nightly.lock.json", age=HOUR)
        (winner,) = winners(world, seed, share, NamedLease.acquire)
        assert f"rival-{winner}" in (world / "nightly.lock.json").read_text(), f"seed {seed}"


def test_the_harness_catches_see_it_stale_delete_and_create(tmp_path):
    def naive(lease):
        disk = lease.site.disk
        if b"old" not in disk.read("nightly.lock.json"):
            raise LeaseHeld
        disk.remove("nightly.lock.json")
        disk.create("nightly.lock.json", b"new")

    def owners(seed, world):
        stale_holder(world)
        return len(winners(world, seed, Tap, naive))

    assert any(owners(*each) > 1 for each in each_world(tmp_path, range(50)))


@pytest.mark.parametrize("paused", ["renewal", "takeover"])
@pytest.mark.parametrize("share", [Tap, OldLooks])
def test_takeover_against_a_late_renewal_leaves_one_owner_at_any_step(tmp_path, paused, share):
    def attempt(call, lease):
        with suppress(LeaseHeld, LeaseLost):
            call()
            owners.append(lease)

    for step, world in each_world(tmp_path):
        old, new, owners = stale_holder(world, share()), NamedLease(world.site(share()), "nightly", "new"), []
        first, second = [(old.renew, old), (new.acquire, new)][:: 1 if paused == "renewal" else -1]
        pause = Interrupted(step, lambda second=second: attempt(*second), CALLS)
        first[1].site.disk.native.before = pause.before
        with noting(lambda: f"paused before {pause.where}"):  # noqa: B023
            attempt(*first)
            (owner,) = owners
            pause.left = -2
            for loser in {old, new} - {owner}:
                loser.release()
            owner.renew()
            assert f'"{owner.owner}"' in (world / "nightly.lock.json").read_text()
        if not pause.where:
            break


def test_a_late_heartbeat_cannot_take_back_a_lease_that_an_operator_released(world):
    old = stale_holder(world)
    assert not world.operate("release", "nightly.lock.json").refused
    with pytest.raises(LeaseLost):
        old.renew()
    assert not os.path.exists(world / "nightly.lock.json")
