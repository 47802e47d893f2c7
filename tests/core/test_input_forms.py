"""Manifests, leases, settings and payloads from other editors and languages read the same as clean ones."""

import hashlib
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from handoff_gui.core.bundles.counting import count_records
from handoff_gui.core.bundles.manifest import PLAIN, Manifest, parse_manifest
from handoff_gui.core.bundles.verify import verify
from handoff_gui.core.errors import Unreadable
from handoff_gui.core.files.json_files import read_time
from handoff_gui.core.site.settings import parse_settings
from tests.sites import BODY, HOUR

DIGEST = hashlib.sha256(BODY).hexdigest()
CLEAN = {"fileName": "受注.csv", "size": 21, "hash": DIGEST, "idempotencyKey": "7", "recordCount": 2}
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"]


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize(
    "fields",
    [
        CLEAN,
        {name[0].upper() + name[1:]: value for name, value in CLEAN.items()},
        {"file_name": "受注.csv", "SIZE": "21", "hash": DIGEST.upper(), "idempotency_key": 7, "record_count": 2.0},
        CLEAN | {"hash": f"sha256:{DIGEST}", "extra": {"deep": [1]}, "createdAt": None},
        CLEAN | {"hash": "-".join(DIGEST[i : i + 2] for i in range(0, 64, 2)).upper()},
    ],
)
def test_a_manifest_reads_the_same(fields, encoding):
    text = json.dumps(fields, indent=4, ensure_ascii=False).replace("\n", "\r\n") + "\r\n"
    assert parse_manifest(text.encode(encoding)) == Manifest("受注.csv", 21, DIGEST, "7", None, 2)


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize(
    "text", ["\r\n", "OK", "done\r\n", "2027-01-02T02:40:00Z", "Sat Jan  2 02:40:00 UTC 2027\n", "1798000000"]
)
def test_a_word_or_a_time_is_a_plain_marker(text, encoding):
    assert parse_manifest(text.encode(encoding)) == PLAIN


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b'{"size": "many"}', "size is not a whole number"),
        (b'{"size": -1}', "size is not a whole number"),
        (b'{"hash": "abc"}', "not a SHA-256"),
        (b'[{"size": 1}]', "not an object"),
        (b'{"size": 1,}', "not valid JSON"),
        ('{"fileName": "é.csv"}'.encode("cp1252"), "not saved as UTF-8 or UTF-16"),
        (bytes(200), "neither JSON nor a short note"),
        (b'{"a":' * 100_000, "nested too deeply"),
    ],
    ids=range(8),
)
def test_what_cannot_be_read_names_the_cause(data, cause):
    with pytest.raises(Unreadable, match=cause):
        parse_manifest(data)


_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from([*CLEAN, "files", "createdAt"]), inner),
    max_leaves=8,
)


@given(st.binary() | _JSON.map(lambda value: json.dumps(value).encode()))
def test_any_marker_is_a_manifest_or_a_named_fault(data):
    try:
        assert isinstance(parse_manifest(data), Manifest)
    except Unreadable as error:
        assert str(error).startswith("it")


@pytest.mark.parametrize(
    "spelling",
    [
        "2026-12-23T04:26:40Z",
        "2026-12-23T05:26:40.0000000+01:00",
        "2026-12-23 04:26:40+0000",
        "2026/12/23 04:26:40 +00:00",
        "2026-12-23T05:26:40+01:00[Europe/Berlin]",
        "/Date(1798000000000)/",
        "/Date(1798000000000+0100)/",
        {"value": "/Date(1798000000000)/", "DisplayHint": 2},
        1798000000,
        1798000000000,
        "1798000000.000000000",
        "Wed, 23 Dec 2026 04:26:40 GMT",
    ],
)
def test_the_usual_spellings_of_a_time_agree(spelling):
    assert read_time(spelling).timestamp() == 1798000000


@pytest.mark.parametrize(
    ("times", "state"),
    [
        ({"heartbeatAt": "2020-01-01T09:00:00", "expiresAt": "2020-01-01T09:05:00"}, "live"),
        ({"expiresAt": "2020-01-01T09:05:00"}, "ownerless"),
        ({"heartbeatAt": "2020-01-01T09:00:00Z", "expiresAt": "2020-01-01T01:05:00"}, "ownerless"),
        ({"heartbeatAt": "2020-10-25T02:58:00", "expiresAt": "2020-10-25T02:03:00"}, "ownerless"),
        ({"expiresAt": "01/02/2020 09:05:00"}, "ownerless"),
    ],
)
def test_a_time_with_no_zone_never_gets_a_live_lease_broken(folder, times, state):
    folder.put("nightly.lock.json", {"ownerId": "job"} | times, age=100)
    snapshot = folder.status().snapshot
    assert [snapshot.state(lease) for lease in snapshot.leases] == [state]
    assert folder.act("release", "nightly.lock.json").exit_code == 1


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_lease_from_powershell_reads_the_same(folder, encoding):
    fields = {
        "OwnerId": "job",
        "PID": "12",
        "HeartbeatAt": "/Date(1798000000000)/",
        "ExpiresAt": "/Date(1798000300000)/",
    }
    folder.put("Nightly.Lock.JSON", json.dumps(fields).encode(encoding), age=HOUR)
    assert [(lease.owner_id, lease.pid, lease.term) for lease in folder.status().snapshot.leases] == [
        ("job", "12", 300)
    ]


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_settings_from_notepad_read_the_same(encoding):
    settings = parse_settings("[Folders]\r\nIncoming = '受信'\r\n[waits]\r\ngrace = '90'\r\n".encode(encoding), "file")
    assert (settings.folders.incoming, settings.waits.grace) == ("受信", 90)


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize(
    "text",
    [
        "id,note\n1,a\n2,b\n",
        "id,note\r\n1,a\r\n2,b",
        "id,note\r1,a\r2,b\r",
        'id,note\n1,"two\nlines"\n2,"say ""hi"""\n\n',
        'id;note\n1;"two\nlines, really"\n2;b\n',
        'sep=;\nid;note\n1;"two\nlines"\n2;b\n',
        'id,size\n1,5" disk\n2,3" disk\n',
    ],
)
def test_records_are_counted_as_a_csv_reader_would(folder, text, encoding):
    folder.put("incoming/a.csv", text.encode(encoding))
    assert count_records(folder.site(), "incoming/a.csv") == (2, 3)


@pytest.mark.parametrize(("name", "content"), [("a.xml", b"<a/>\n"), ("a.csv", b'id\n"never closed\n1\n')])
def test_a_count_that_cannot_be_made_is_reported_as_not_checked(folder, name, content):
    folder.bundle(f"incoming/{name}", content, recordCount=99)
    found = folder.status()
    assert verify(folder.site(), found.snapshot.items["incoming"][0]).unchecked == ("record count",)
    assert folder.drain() == [name]


def test_settings_can_say_how_many_lines_are_not_records(folder):
    folder.bundle("incoming/a.csv", recordCount=3)
    assert folder.codes() == set()
    folder.put("handoff.toml", "[records]\nextra_lines = 1")
    assert folder.codes() == {"count-mismatch"}


@given(
    st.fixed_dictionaries(
        {
            "fileName": st.text(max_size=3),
            "size": st.integers(-1, 10**20),
            "hash": st.sampled_from(["a" * 64, "A" * 64, "a" * 64 + "\n", "a" * 63]),
            "idempotencyKey": st.sampled_from(["k", " k ", "", " ", "\u3000", "\x1c", "k" * 1001]),
            "createdAt": st.sampled_from(["2027-01-02T02:40:00Z", "", "x" * 61]),
            "recordCount": st.none() | st.integers(-1, 3),
        }
    )
)
def test_a_manifest_reads_the_same_with_a_field_that_we_do_not_know(fields):
    def read(fields):
        try:
            return parse_manifest(json.dumps(fields).encode())
        except Unreadable as error:
            return str(error)

    assert read(fields) == read(fields | {"unknown": 1})


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
def test_a_padding_row_gives_the_count_without_it_first(folder, encoding):
    folder.put("incoming/a.csv", 'id;note\n1;"two\nlines, really"\n2;b\n;\n'.encode(encoding))
    assert count_records(folder.site(), "incoming/a.csv") == (2, 3, 4)


def test_a_total_line_that_spoils_the_count_is_named_as_the_likely_cause(folder):
    folder.publish("a.csv", b"id,amount\n1,4\n2,5\nTotal,9\n", record_count=2)
    (problem,) = folder.status().problems
    assert problem.code == "count-mismatch"
    assert 'says 2 (its last line, "Total,9", may be a total: if so, set `extra_lines = 2`)' in problem.message


def test_a_process_id_with_a_decimal_point_is_a_whole_number(folder):
    folder.put("nightly.lock.json", {"pid": 12.0})
    assert folder.status().as_json()["leases"][0]["pid"] == 12
