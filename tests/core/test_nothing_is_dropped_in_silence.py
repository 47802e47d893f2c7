"""What a caller asks for is done, or refused with the cause."""

import io
import sys
from contextlib import closing

import pytest

from handoff_gui.core import BadInput, Site, publish, work
from handoff_gui.core.bundles.verify import verify
from handoff_gui.core.workers.command import CommandHandler

NO_MARKERS = "[files]\ncomplete_when = 'renamed'"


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


def test_the_library_follows_the_settings_that_are_kept_on_this_machine(folder):
    folder.put(Site(folder).spare_settings_file, "[folders]\nincoming = 'inbox'")
    (folder / "inbox").mkdir()
    publish(folder, folder.put("../a.csv"))
    assert (folder.names("inbox"), folder.names("incoming")) == (["a.csv"], [])


async def _coroutine(job):
    pass


def _generator(job):
    yield


@pytest.mark.parametrize("handler", [_coroutine, _generator])
def test_a_handler_that_does_nothing_when_called_never_has_its_bundle_archived(folder, handler):
    folder.publish("a.csv")
    with pytest.raises(BadInput, match="async"):
        work(folder, handler, drain=True)
    work(folder, lambda job: handler(job), drain=True)
    assert (folder.names("error"), folder.names("archive")) == (["a.csv"], [])


def test_a_handler_that_succeeded_is_done_although_its_output_could_not_be_passed_on(folder):
    class Closed(io.BytesIO):
        def write(self, _):
            raise BrokenPipeError

    folder.publish("a.csv")
    with closing(CommandHandler([sys.executable, "-c", "print('loaded')"], echo=Closed())) as handler:
        folder.drain(handler)
    assert folder.names("archive") == ["a.csv"]


@pytest.mark.parametrize(("stated", "codes"), [(2, set()), (4, set()), (6, {"count-mismatch"})])
def test_rows_of_empty_cells_may_be_counted_or_not(folder, stated, codes):
    folder.publish("a.csv", b'a,b\n1,2\n,\n\n3,4\n""\n', record_count=stated)
    assert folder.codes() == codes


def test_a_checksum_file_in_place_of_the_extension_is_verified(folder):
    folder.bundle("incoming/a.csv")
    folder.put("incoming/a.sha256", "0" * 64)
    assert (folder.codes(), folder.drain()) == ({"hash-mismatch"}, [])
