import json
import time

import pytest

from handoff_gui.core import BadInput, LeaseHeld, LeaseLost, NamedLease, lock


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
