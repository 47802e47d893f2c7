"""Failures that people have reported of other tools, and sites driven by real ones."""

import os
import re
import shutil
import signal
import subprocess
import sys
import time

import pytest

from handoff_gui.monitor.actions import Answers, Choice, apply
from tests.sites import BODY, HOUR, PROJECT, manifest


def test_a_zero_byte_file_under_its_final_name_runs_only_once_it_is_filled_and_marked(folder):
    folder.put("incoming/a.csv", b"")
    assert (folder.drain(), folder.codes()) == ([], {"missing-marker"})
    folder.bundle("incoming/a.csv")
    assert folder.drain(lambda job: job.path.read_bytes().index(BODY)) == ["a.csv"]
    assert folder.codes() == set()


def test_full_size_with_a_zero_filled_tail_never_runs(folder):
    folder.bundle("incoming/a.csv")
    folder.put("incoming/a.csv", BODY[:10].ljust(len(BODY), b"\0"))
    assert (folder.codes(), folder.drain()) == ({"hash-mismatch"}, [])


def test_a_lock_that_survives_a_restart_is_named_and_its_release_frees_the_bundle(folder):
    folder.bundle("incoming/a.csv")
    folder.put("incoming/a.csv.camelLock", b"", age=HOUR)
    assert (folder.drain(), folder.codes()) == ([], {"ownerless-lock"})
    folder.act("release", "incoming/a.csv.camelLock", reason="the route was restarted")
    assert folder.drain() == ["a.csv"]


def test_a_marker_before_its_payload_waits_for_it(folder):
    folder.put("incoming/a.csv.done", manifest("a.csv"))
    assert (folder.drain(), folder.codes(grace=None), folder.codes()) == ([], set(), {"missing-payload"})
    folder.put("incoming/a.csv")
    assert folder.drain() == ["a.csv"]


def test_the_same_name_again_with_new_content_runs_and_both_are_kept(folder):
    for night in (b"monday", b"tuesday"):
        folder.bundle("incoming/a.csv", night, idempotencyKey=None)
        assert folder.drain() == ["a.csv"]
    assert sorted(path.read_bytes() for path in (folder / "archive").rglob("a.csv")) == [b"monday", b"tuesday"]


def test_a_key_left_started_does_not_block_later_files_in_silence(folder):
    folder.publish("first.csv", key="k")
    run = folder.dead_worker(started=["first.csv"])
    shutil.rmtree(folder / run.folder)  # someone tidied up in Explorer
    folder.publish("second.csv", key="k")
    assert (folder.drain(), folder.codes()) == ([], {"in-doubt"})
    assert folder.act("reclaim", "incoming/second.csv", in_doubt=Choice.RERUN).exit_code == 0
    assert folder.drain() == ["second.csv"]


def test_a_lease_replaced_between_the_scan_and_the_click_stays(folder):
    folder.lease("nightly.lock.json", "old", age=HOUR)
    planned = folder.plan("release", "nightly.lock.json")
    folder.lease("nightly.lock.json", "new")
    (outcome,) = apply(planned, Answers()).refused
    assert "now belongs to new" in str(outcome.error)
    assert b"new" in (folder / "nightly.lock.json").read_bytes()


def test_a_finished_bundle_still_in_incoming_is_archived_without_running(folder):
    folder.bundle("incoming/a.csv", idempotencyKey="night-1")
    folder.put("ledger/night-1.processed", b"2027-01-02T02:40:00Z")
    (problem,) = folder.status().problems
    assert (problem.code, "content not compared" in problem.message) == ("duplicate", True)
    assert (folder.drain(), folder.names("archive")) == ([], ["a.csv"])


@pytest.mark.skipif(sys.platform == "win32" or not shutil.which("rsync"), reason="needs rsync")
def test_rsync_killed_mid_copy_is_a_cut_off_upload_and_its_second_try_runs(folder, tmp_path):
    (tmp_path / "big.csv").write_bytes(content := BODY * 200_000)
    (tmp_path / "big.csv.done").touch()
    incoming = f"{folder}/incoming/"
    with subprocess.Popen(["rsync", "--bwlimit=500", tmp_path / "big.csv", incoming], process_group=0) as rsync:
        while not any((folder / "incoming" / name).stat().st_size for name in folder.files("incoming")):
            time.sleep(0.02)
        assert folder.codes(grace=None) == set()
        os.killpg(rsync.pid, signal.SIGKILL)
    assert (folder.codes(), folder.drain()) == ({"abandoned-temp"}, [])
    folder.act("quarantine", "incoming")
    subprocess.run(["rsync", "-t", tmp_path / "big.csv", tmp_path / "big.csv.done", incoming], check=True)
    received = []
    folder.drain(lambda job: received.append(job.path.read_bytes()))
    assert (received, folder.codes()) == ([content], set())


@pytest.mark.skipif(sys.platform != "linux", reason="needs a POSIX shell and sha256sum")
def test_the_documented_shell_sender_delivers_and_never_overwrites(folder, tmp_path):
    (script,) = re.findall(r"```sh\n(#!/bin/sh.*?)```", (PROJECT / "docs/senders.md").read_text("utf-8"), re.DOTALL)
    (tmp_path / "send.sh").write_text(script)
    source = tmp_path / "Night Orders.csv"

    def send(content, key):
        source.write_bytes(content)
        return subprocess.run(["sh", tmp_path / "send.sh", folder, source, key], capture_output=True).returncode

    assert (send(BODY, "night-1"), send(b"other", "night-2") != 0) == (0, True)
    assert folder.files("incoming") == ["Night Orders.csv", "Night Orders.csv.done"]
    assert (folder.codes(), folder.drain()) == (set(), ["Night Orders.csv"])
    assert (send(BODY, "night-1"), folder.drain()) == (0, [])
