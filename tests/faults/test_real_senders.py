"""Real programs write into a site and are killed part of the way. No cut file runs, and each whole one runs once.

A kill comes after a seeded number of bytes or files, and the assertions hold wherever it lands.
"""

import hashlib
import importlib.util
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress

import pytest

from tests.sites import HOUR

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the senders are Linux programs")

SIZE = 200_000
NAMES = ["a.dat", "b.dat", "c.dat"]
RENAMED = '[files]\ncomplete_when = "renamed"\n'
SFTP_SERVERS = ("/usr/lib/openssh/sftp-server", "/usr/libexec/openssh/sftp-server", "/usr/lib/ssh/sftp-server")
seeds = pytest.mark.parametrize("seed", [1, 2, 3])


def require(name, found):
    if not found:
        (pytest.fail if os.environ.get("HANDOFF_TEST_ALL_SENDERS") else pytest.skip)(f"{name} is not installed")
    return found


def program(name):
    return require(name, shutil.which(name))


def bagit(*arguments):
    require("bagit", importlib.util.find_spec("bagit"))
    return [sys.executable, "-m", "bagit", "--quiet", "--sha256", *arguments]


def bytes_in(folder):
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):
                total += os.stat(os.path.join(parent, name)).st_size
    return total


class Trial:
    def __init__(self, folder, source, seed):
        self.folder, self.source, self.incoming = folder, source, folder / "incoming"
        self.random = random.Random(seed)
        self.bodies = {name: self.random.randbytes(SIZE) for name in NAMES}
        self.ran = []
        source.mkdir()
        for name, body in self.bodies.items():
            (source / name).write_bytes(body)
            os.utime(source / name, (time.time() - HOUR,) * 2)

    def run(self, command, **options):
        subprocess.run(command, check=True, cwd=self.source, timeout=60, **{"stdout": subprocess.DEVNULL} | options)

    def write_list(self):
        with open(self.source / "SHA256SUMS", "wb") as file:
            self.run([program("sha256sum"), *NAMES], stdout=file)

    def kill(self, command, when, how="SIGKILL", **options):
        options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "stdin": subprocess.DEVNULL} | options
        with subprocess.Popen(command, cwd=self.source, start_new_session=True, **options) as sender:
            try:
                while sender.poll() is None and not when():
                    time.sleep(0.0005)
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(sender.pid, signal.Signals[how])
        size = -1
        while size != (size := bytes_in(self.incoming)):  # its children may still be putting their files in order
            time.sleep(0.1)

    def kill_in_a_file(self, command, how="SIGKILL"):
        point = self.random.randrange(len(NAMES)) * SIZE + self.random.randrange(2000, SIZE // 4)
        self.kill(command, lambda: bytes_in(self.incoming) >= point, how)

    def work(self):
        def handler(job):
            files = sorted(job.path.glob("data/*")) if job.path.is_dir() else [job.path]
            self.ran += [(file.name, hashlib.sha256(file.read_bytes()).hexdigest()) for file in files]

        self.folder.drain(handler)
        assert set(self.ran) <= set(self.whole()), "a cut file ran"

    def whole(self):
        return [(name, hashlib.sha256(body).hexdigest()) for name, body in self.bodies.items()]

    def repair(self):
        """Set aside what is reported. Returns the names to ask the sender for."""
        found = self.folder.status().problems
        if cut := {path for each in found if each.action and each.code != "missing-payload" for path in each.paths}:
            assert self.folder.act("quarantine", *cut, reason="cut off").exit_code == 0
        return [name for name in NAMES if name not in dict(self.ran)]

    def finish(self):
        self.work()
        assert sorted(self.ran) == self.whole()
        assert self.folder.codes() == set()


@pytest.fixture
def trial(folder, tmp_path, seed):
    return Trial(folder, tmp_path / "source", seed)


def rsync(trial, names, *options):
    return [program("rsync"), "-rt", *options, *names, f"{trial.incoming}/"]


def rclone(trial, names, *options):
    wanted = [word for name in names for word in ("--include", name)]
    plain = ["--config", "", "--transfers", "1", "--buffer-size", "0", "--order-by", "name"]
    return [program("rclone"), "copy", *plain, *wanted, *options, ".", str(trial.incoming)]


def sftp(trial, names, *options):
    server = require("sftp-server", next(filter(os.path.exists, SFTP_SERVERS), None))
    (batch := trial.source.parent / "batch").write_text("".join(f"put {name} {trial.incoming}/\n" for name in names))
    return [program("sftp"), "-q", *options, "-B", "8192", "-R", "1", "-b", str(batch), "-D", server]


SLOWLY = {rsync: ("--inplace", "--bwlimit=1000"), rclone: ("--bwlimit", "1M"), sftp: ("-l", "8000")}


@seeds
@pytest.mark.parametrize("sender", [rsync, rclone, sftp])
def test_a_list_that_came_first_stops_the_file_that_was_cut_under_its_final_name(trial, sender):
    trial.folder.put("handoff.toml", RENAMED)
    trial.write_list()
    trial.run(sender(trial, ["SHA256SUMS"]))
    trial.kill_in_a_file(sender(trial, NAMES, *SLOWLY[sender]))
    trial.work()
    if missing := trial.repair():
        trial.run(sender(trial, missing))
    trial.finish()


@seeds
@pytest.mark.parametrize("how", ["SIGKILL", "SIGTERM"])
def test_what_rsync_keeps_of_a_cut_file_does_not_run(trial, how):
    trial.folder.put("handoff.toml", RENAMED)
    trial.kill_in_a_file(rsync(trial, NAMES, "--partial", "--bwlimit=1000"), how)
    trial.work()
    if missing := trial.repair():
        trial.run(rsync(trial, missing))
    trial.finish()


@seeds
def test_checksum_files_stop_a_cut_file_whose_marker_came_first(trial):
    for name in NAMES:
        (trial.source / f"{name}.done").touch()
        with open(trial.source / f"{name}.sha256", "wb") as file:
            trial.run([program("sha256sum"), "--tag", name], stdout=file)
    trial.run(sftp(trial, [name + ending for name in NAMES for ending in (".sha256", ".done")]))
    trial.kill_in_a_file(sftp(trial, NAMES, *SLOWLY[sftp]))
    trial.work()
    if missing := trial.repair():
        trial.run(sftp(trial, [name + ending for name in missing for ending in ("", ".sha256", ".done")]))
    trial.finish()


@seeds
def test_the_lines_that_a_killed_sha256sum_wrote_still_count(trial):
    trial.folder.put("handoff.toml", RENAMED)
    listed = NAMES[: trial.random.randrange(1, len(NAMES) + 1)]
    os.mkfifo(trial.source / "endless")  # it stops there, as at a huge file
    with open(sums := trial.incoming / "SHA256SUMS", "wb") as file:
        command = [program("sha256sum"), *listed, "endless"]
        trial.kill(command, lambda: sums.read_bytes().count(b"\n") == len(listed), stdout=file)
    trial.run(rsync(trial, NAMES))
    os.truncate(trial.incoming / (cut := trial.random.choice(listed)), trial.random.randrange(SIZE))
    trial.work()
    assert trial.repair() == [cut]
    trial.run(rsync(trial, [cut]))
    trial.finish()


def make_bag_folder(trial, bag):
    bag.mkdir()
    for name in NAMES:
        shutil.copy2(trial.source / name, bag)


@seeds
def test_a_bag_that_bagit_was_killed_in_runs_whole_or_not_at_all(trial):
    make_bag_folder(trial, bag := trial.incoming / "bag")
    sign = bag / trial.random.choice(["data", "manifest-sha256.txt", "bagit.txt", "bag-info.txt"])
    trial.kill(bagit(str(bag)), sign.exists)
    trial.work()
    if trial.repair():
        make_bag_folder(trial, bag)
        trial.run(bagit(str(bag)))
    trial.finish()


@seeds
def test_a_bag_whose_copy_was_killed_does_not_run(trial):
    make_bag_folder(trial, bag := trial.source / "bag")
    trial.run(bagit(str(bag)))
    trial.kill_in_a_file(rsync(trial, ["bag"], *SLOWLY[rsync]))
    trial.work()
    if trial.repair():
        trial.run(rsync(trial, ["bag"]))
    trial.finish()
