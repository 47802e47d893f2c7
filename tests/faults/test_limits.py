"""Oversized, nested and misleading items: a named problem on that one item, and nothing touched outside the site."""

import os
import sys
from contextlib import suppress

import pytest

from handoff_gui.core import HandoffError, publishing
from tests.faults.situations import SITUATIONS
from tests.faults.taps import Tap
from tests.faults.world import each_world
from tests.sites import Folder, lease

HUGE = b'{"note": "' + b"x" * (2 << 20) + b'"}'
NESTED = b'{"a":' * 100_000 + b"1" + b"}" * 100_000


@pytest.fixture
def outside(tmp_path):
    other = Folder(tmp_path / "outside")
    other.bundle("secret.csv")
    other.put("manifest.json", b"{}")
    return other


def link(path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    with suppress(OSError):
        os.symlink(target, path, target_is_directory=os.path.isdir(target))
    if not path.is_symlink():
        pytest.skip("this account cannot make links")


def pipe(path):
    if sys.platform == "win32":
        pytest.skip("Windows has no pipes in folders")
    path.parent.mkdir(parents=True, exist_ok=True)
    os.mkfifo(path)


def with_payload(make):
    return lambda world, outside: (world.put("incoming/bad"), make(world, outside))


def with_marker(make):
    return lambda world, outside: (world.put("incoming/bad.done", b""), make(world, outside))


ODD_ITEMS = {
    "huge manifest": with_payload(lambda world, _: world.put("incoming/bad.done", HUGE)),
    "nested manifest": with_payload(lambda world, _: world.put("incoming/bad.done", NESTED)),
    "manifest of a file outside": with_payload(lambda world, _: world.put("incoming/bad.done", {"fileName": "../x"})),
    "member outside": lambda world, _: world.put("incoming/bad/manifest.json", {"files": ["../../../outside/x"]}),
    "absolute member": lambda world, _: world.put("incoming/bad/manifest.json", {"files": ["C:\\Windows\\win.ini"]}),
    "marker is a pipe": with_payload(lambda world, _: pipe(world / "incoming/bad.done")),
    "marker is a link": with_payload(lambda world, out: link(world / "incoming/bad.done", out / "secret.csv.done")),
    "payload is a pipe": with_marker(lambda world, _: pipe(world / "incoming/bad")),
    "payload is a link": with_marker(lambda world, out: link(world / "incoming/bad", out / "secret.csv")),
    "folder is a link": lambda world, out: link(world / "incoming/bad", out.root),
    "member is a link": with_marker(lambda world, out: link(world / "incoming/bad/inner", out.root)),
    "member is a pipe": with_marker(lambda world, _: pipe(world / "incoming/bad/inner")),
}


@pytest.mark.parametrize("odd", ODD_ITEMS)
def test_an_odd_item_is_named_is_never_run_and_can_be_set_aside(world, outside, odd):
    ODD_ITEMS[odd](world, outside)
    world.send()
    before = outside.picture()
    (problem,) = (problem for problem in world.problems() if problem.code != "backlog")
    assert (problem.code in ("bad-manifest", "not-a-file"), problem.paths) == (True, ["incoming/bad"])
    assert world.drain() == ["a.csv"]
    world.repair()
    assert os.listdir(world / "incoming") == []
    assert outside.picture() == before


ODD_LEASES = {
    "huge": lambda world, path, _: world.put(path, HUGE),
    "nested": lambda world, path, _: world.put(path, NESTED),
    "pipe": lambda world, path, _: pipe(world / path),
    "link": lambda world, path, outside: link(world / path, outside.put("lock.json", lease())),
}


@pytest.mark.parametrize(
    "path", ["nightly.lock.json", "processing/w1/lock.json", f"processing/w.run-{'0' * 12}/lock.json"]
)
@pytest.mark.parametrize("odd", ODD_LEASES)
def test_an_odd_lease_is_named_stops_no_worker_and_can_be_released(world, outside, odd, path):
    ODD_LEASES[odd](world, path, outside)
    world.send()
    before = outside.picture()
    assert world.drain() == ["a.csv"]
    assert [(problem.code, problem.paths) for problem in world.problems()] == [("ownerless-lock", [path])]
    assert not world.operate("release", path).refused
    assert world.problems() == []
    assert outside.picture() == before


@pytest.mark.parametrize(
    "name", ["work-keyed", "reclaim-done-keyed", "quarantine-keyed", "dismiss-keyed", "replay-keyed"]
)
def test_nothing_is_written_through_a_link_that_stands_where_a_folder_will_be_made(tmp_path, name):
    def folders(world):
        return {
            path.relative_to(world.root) for depth in ("*", "*/*") for path in world.root.glob(depth) if path.is_dir()
        }

    worlds = each_world(tmp_path)
    _, world = next(worlds)
    operation = SITUATIONS[name](world)
    before = folders(world)
    operation(Tap())
    made = [path for path in folders(world) - before if "-" not in path.suffix]
    assert made
    for path, (_, world) in zip(made, worlds, strict=False):
        operation = SITUATIONS[name](world)
        (target := world.root.parent / "outside").mkdir()
        link(world / path, target)
        with suppress(HandoffError):
            operation(Tap())
        assert os.listdir(target) == [], path
        world.check_safe()


def test_a_senders_folder_that_is_a_link_is_refused(world, outside):
    world.put("handoff.toml", "[folders]\nper_sender = true\n")
    link(world / "incoming/acme", outside.root)
    before = outside.picture()
    with pytest.raises(HandoffError, match="is a link"), publishing(world.site(), "a.csv", sender="acme"):
        pass
    assert outside.picture() == before


@pytest.mark.parametrize("origin", ["../outside/a.csv", "incoming/../../outside/a.csv", "error/way/a.csv"])
def test_restore_does_not_follow_a_note_that_leads_out_of_the_site(world, outside, origin):
    if "way" in origin:
        link(world / "error/way", outside.root)
    world.bundle("quarantine/a.csv")
    note = {"origin": origin, "who": "", "at": "", "reason": "", "hadPayload": True}
    world.put("quarantine/a.csv.handoff-quarantine.json", note)
    before = outside.picture()
    world.operate("restore", "quarantine")
    assert outside.picture() == before


@pytest.mark.parametrize("action", ["replay", "quarantine", "retry", "reclaim"])
@pytest.mark.parametrize("path", ["../outside/secret.csv", "archive/way/secret.csv", "error/way/secret.csv", "archive"])
def test_an_action_given_a_path_that_leads_outside_moves_and_copies_nothing(world, outside, action, path):
    for stage in ("archive", "error"):
        link(world / stage / "way", outside.root)
    before = outside.picture()
    with suppress(HandoffError):
        assert not world.operate(action, path).done
    assert outside.picture() == before
