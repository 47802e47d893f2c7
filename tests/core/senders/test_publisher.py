import errno
import hashlib
import json
import os
import shutil
import threading

import pytest

from handoff_gui.core import BadInput, NameTaken, StorageError, publish, publishing
from handoff_gui.core.bundles.verify import verify
from handoff_gui.core.errors import Changed, NotASite
from handoff_gui.core.files.disk_reader import CHUNK
from tests.faults.taps import Outage
from tests.sites import BODY

NO_MARKERS = "[files]\ncomplete_when = 'renamed'"


@pytest.fixture
def source(tmp_path):
    file = tmp_path / "orders.csv"
    file.write_bytes(BODY)
    return file


def test_a_published_file_has_a_manifest_that_describes_it(folder, source):
    publish(folder, source, key="night-1", record_count=2)
    assert folder.files("incoming") == ["orders.csv", "orders.csv.done"]
    manifest = json.loads((folder / "incoming/orders.csv.done").read_bytes())
    assert manifest.pop("createdAt").endswith("+00:00")
    digest = hashlib.sha256(BODY).hexdigest()
    assert manifest == {
        "fileName": "orders.csv",
        "size": 21,
        "hash": digest,
        "idempotencyKey": "night-1",
        "recordCount": 2,
    }
    assert source.read_bytes() == BODY


def test_nothing_has_its_final_name_until_the_block_ends(folder):
    with publishing(folder, "a.csv") as file:
        file.write(BODY * 100_000)
        (temp,) = folder.files("incoming")
        assert temp.endswith(".tmp")
    assert (folder / "incoming/a.csv").read_bytes() == BODY * 100_000


def test_a_block_that_raises_publishes_nothing_and_leaves_nothing(folder):
    with pytest.raises(ZeroDivisionError), publishing(folder, "a.csv") as file:
        file.write(BODY)
        raise ZeroDivisionError
    assert folder.files() == []


@pytest.mark.parametrize("occupant", ["a.csv", "a.csv.done", "a.csv.done.tmp"])
def test_a_name_that_is_in_use_is_never_overwritten(folder, occupant):
    folder.put(f"incoming/{occupant}", b"first")
    with pytest.raises(NameTaken, match=r"a\.csv"):
        folder.publish("a.csv", b"second")
    assert folder.files("incoming") == [occupant]
    assert (folder / "incoming" / occupant).read_bytes() == b"first"


def test_of_eight_senders_of_one_name_one_wins(folder):
    winners = []

    def send(number):
        try:
            folder.publish("a.csv", b"%d" % number)
        except NameTaken:
            return
        winners.append(number)

    threads = [threading.Thread(target=send, args=(number,)) for number in range(8)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert [(folder / "incoming/a.csv").read_bytes()] == [b"%d" % number for number in winners]
    assert folder.codes() == set()


def test_each_delivery_without_a_key_gets_its_own(folder, source):
    assert publish(folder, source).idempotency_key != publish(folder, source, name="b.csv").idempotency_key


@pytest.mark.parametrize(
    "name",
    ["", "a/b.csv", "..", "a:b", "nul.txt", "a.csv.", "a.tmp", "a.done", ".env", "lock.json", "Thumbs.db", "x" * 201],
)
def test_a_name_that_would_be_misread_is_refused(folder, name):
    with pytest.raises(BadInput, match="cannot be named"):
        folder.publish(name)
    assert folder.files() == []


def test_a_folder_is_published_whole_and_each_member_is_verified(folder, tmp_path):
    (tmp_path / "batch/lines").mkdir(parents=True)
    (tmp_path / "batch/head.csv").write_bytes(BODY)
    (tmp_path / "batch/lines/1.csv").write_bytes(b"12345")
    manifest = publish(folder, tmp_path / "batch")
    assert folder.files("incoming") == ["batch/head.csv", "batch/lines/1.csv", "batch/manifest.json"]
    assert manifest.size == 26
    assert folder.codes() == set()
    folder.put("incoming/batch/extra.csv")
    assert folder.codes() == {"size-mismatch"}
    (folder / "incoming/batch/extra.csv").unlink()
    folder.put("incoming/batch/lines/1.csv", b"54321")
    assert folder.codes() == {"hash-mismatch"}


def test_a_folder_with_its_own_manifest_is_refused(folder, tmp_path):
    (tmp_path / "app").mkdir()
    (tmp_path / "app/manifest.json").write_bytes(b"{}")
    with pytest.raises(BadInput, match=r"manifest\.json"):
        publish(folder, tmp_path / "app")
    assert folder.files() == []


def test_a_site_that_is_not_there_is_not_made(tmp_path, source):
    with pytest.raises(StorageError, match="Cannot reach"):
        publish(tmp_path / "typo", source)
    assert not (tmp_path / "typo").exists()


def test_a_stage_given_for_the_site_is_pointed_out(folder, source):
    with pytest.raises(BadInput, match="one stage of a site"):
        publish(folder / "incoming", source)


@pytest.fixture(params=["file", "folder"])
def either(request, tmp_path):
    """A source of each kind, of three chunks."""
    (tmp_path / "batch").mkdir()
    (tmp_path / "batch/big.csv").write_bytes(bytes(3 * CHUNK))
    return tmp_path / ("batch" if request.param == "folder" else "batch/big.csv")


def test_progress_counts_up_to_the_size(folder, either):
    told = []
    publish(folder, either, progress=lambda *figures: told.append(figures))
    assert told == [(number * CHUNK, 3 * CHUNK) for number in (1, 2, 3)]


def test_ctrl_c_during_a_copy_leaves_nothing(folder, either):
    def interrupt(*_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        publish(folder, either, progress=interrupt)
    assert os.listdir(folder / "incoming") == []


def test_a_copy_that_is_interrupted_does_not_start_over_into_the_same_file(folder, either):
    site = folder.site()
    site.disk.native = Outage(1, length=1, code=errno.EBUSY, hits={"write"})
    with pytest.raises(Changed):
        publish(site, either)
    assert os.listdir(folder / "incoming") == []


@pytest.fixture(params=["", "acme"])
def sender(request, folder):
    folder.put("handoff.toml", f"[folders]\nper_sender = {'true' if request.param else 'false'}\n")
    return request.param


def test_a_long_lived_site_makes_a_cleaned_up_incoming_again(folder, either, sender):
    publish(site := folder.site(), either, sender=sender)
    shutil.rmtree(folder / "incoming")
    publish(site, either, sender=sender)
    assert (folder / "incoming" / sender / either.name).exists()


def test_a_long_lived_site_writes_nothing_while_its_share_is_unmounted(folder, either, sender, tmp_path):
    publish(site := folder.site(), either, name="first", sender=sender)
    folder.root.rename(tmp_path / "away")
    folder.root.mkdir()
    for _ in range(2):
        with pytest.raises(NotASite):
            publish(site, either, sender=sender)
    folder.root.rmdir()  # which fails unless it is empty
    (tmp_path / "away").rename(folder.root)
    publish(site, either, sender=sender)
    assert (folder / "incoming" / sender / either.name).exists()


@pytest.mark.skipif(os.name == "nt", reason="moves a folder that holds an open file")
def test_a_share_that_is_unmounted_during_the_copy_gets_nothing_in_its_place(folder, tmp_path):
    with pytest.raises(StorageError), publishing(folder, "a.csv"):
        folder.root.rename(tmp_path / "away")
        folder.root.mkdir()
    assert os.listdir(folder) == []


@pytest.mark.parametrize("option", [{"key": "k"}, {"record_count": 2}])
def test_a_site_with_no_markers_refuses_what_only_a_marker_could_carry(folder, option):
    folder.put("handoff.toml", NO_MARKERS)
    with pytest.raises(BadInput, match="no markers"):
        folder.publish("a.csv", **option)
    assert folder.files("incoming") == []


def test_at_a_site_with_no_markers_whatever_is_published_runs(folder):
    folder.put("handoff.toml", NO_MARKERS)
    folder.publish("m.fin", b"short")
    for name in ("m.fin.log", "m.md5"):
        with pytest.raises(BadInput, match="checksum or report"):
            folder.publish(name)
    assert folder.drain() == ["m.fin"]


@pytest.mark.parametrize("option", [{"sender": ".hid"}, {"sender": "x.tmp"}, {"key": 5}, {"record_count": -1}])
def test_an_option_that_no_worker_could_use_is_refused(folder, option):
    folder.put("handoff.toml", "[folders]\nper_sender = true")
    with pytest.raises(BadInput):
        folder.publish("a.csv", **option)
    assert folder.files("incoming") == []


def test_a_folders_record_count_is_refused_from_us_and_reported_as_unchecked_from_others(folder):
    source = folder.put("../scans/a.csv").parent
    with pytest.raises(BadInput, match="is a folder"):
        publish(folder, source, record_count=2)
    folder.put("incoming/theirs/a.csv")
    folder.put("incoming/theirs/manifest.json", {"size": 1, "recordCount": 2})
    (item,) = folder.status().snapshot.items["incoming"]
    assert verify(folder.site(), item).unchecked == ("size", "record count")
