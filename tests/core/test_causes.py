import io
import subprocess
import sys

import pytest

from handoff_gui.core.files.excerpts import signature, tail_of, telling_line
from tests.sites import PROJECT

JAPANESE = "エラー: 取引先コードが見つかりません。ファイルを確認してください。"


def cause(output, name="orders.csv"):
    return signature(telling_line(output), name)


@pytest.mark.parametrize(
    ("message", "one", "other"),
    [
        ("Upload failed: HTTP {}", "401", "503"),
        ("< HTTP/1.1 {}", "401", "503"),
        ("load failed with {}", "ORA-00001", "ORA-12541"),
        ("load failed with {}", "ACME-17", "ACME-18"),
        ("ERROR at line 1:\n{}: no\nORA-06512: at line 4\nDisconnected", "ORA-00001", "ORA-01400"),
        ("{}: no\nLoad failed, exit code 1", "ORA-00001", "ORA-01400"),
        ("Msg {}, Level 14, State 1, Server DB1, Line 1\nNo.\nThe statement has been terminated.", "2627", "547"),
        ("Error: {}, Severity: 14, State: 8.", "18456", "17806"),
        ("ERROR {} (HY000) at line 3: no", "1205", "2002"),
        ("DB2 SQL Error: SQLCODE={}, SQLERRMC=2", "-911", "-803"),
        ("import failed: SQLSTATE[{}]", "23505", "40P01"),
        ("import failed, SQL state: {}", "HYT00", "08S01"),
        ("pyodbc.Error: ('{0}', '[{0}] [Microsoft][ODBC Driver 18]')", "08001", "HYT00"),
        ("pymysql.err.OperationalError: ({}, 'no')", "1205", "2013"),
        ("Npgsql.PostgresException (0x80004005): x\nPostgresException: {}: no", "23505", "40P01"),
        ("OSError: [Errno {}] no", "13", "28"),
        ("OSError: [WinError {}] no", "5", "32"),
        ("System.Runtime.InteropServices.COMException ({}): no\n   at A.B()", "0x800A03EC", "0x80070005"),
        ("System.ComponentModel.Win32Exception ({}): no", "5", "1326"),
        ("Invoke-WebRequest : The remote server returned an error: ({}) No.\nAt C:\\a.ps1:3 char:1", "401", "503"),
        ("Response status code does not indicate success: {} (Bad Gateway).", "500", "502"),
        ("java.io.IOException: Server returned HTTP response code: {} for URL: https://a/b\n\tat a.B", "401", "503"),
        ("AmazonS3Exception: no (Service: S3; Status Code: {}; Request ID: 4F2A)", "403", "503"),
        ("CalledProcessError: Command 'x' returned non-zero exit status {}.", "1", "2"),
        ("no luck (exit code {})", "1", "2"),
        ("rsync error: some files were not transferred (code {}) at main.c(1338)", "23", "12"),
        ("curl: ({}) Failed", "7", "28"),
        ('{{"level":"error","msg":"upload","statusCode":{}}}', "401", "503"),
        ("Failed " + "very " * 80 + "badly: HTTP {}", "401", "503"),
        ("3行目{}", "の取引先がありません", "の金額が不正です"),
        ("C:\\in\\orders.csv{}", "がありません", "は使用中です"),
    ],
)
def test_failures_that_differ_in_their_codes_or_words_have_different_causes(message, one, other):
    assert cause(message.format(one)) != cause(message.format(other))


@pytest.mark.parametrize(
    ("message", "one", "other"),
    [
        ("ORA-01400 in row {}", "7", "1,204"),
        ("ERROR: order {} was rejected", "ORD-10001", "ORD-10002"),
        ("ERROR {} was rejected", "INV-10001", "INV-10002"),
        ("Error: {} rows rejected", "12", "401"),
        ("query returned {} rows, cannot go on", "2", "503"),
        ("unknown customer code {}", "4711", "4712"),
        ("customer {} not found", "404", "17"),
        ("duplicate key (id)=({}), SQLSTATE 23505", "23505", "40001"),
        ("Msg 1205, Level 13, State 51, Line {0}\nTransaction (Process ID {0}) was deadlocked", "57", "61"),
        ("HTTP 503 for https://api/{}", "orders/a", "invoices/b"),
        ("cannot open {}", "/data/ORA-00001/a", "D:\\in\\b"),
        ("locked since {}, cannot go on", "Mon Jan  4 11:53:54 UTC 2027", "Tue Feb  2 02:00:01 UTC 2027"),
        ("Access violation error at {}", "0x00007ff6a1b2c3d4", "0x00007ff6a1b2ffff"),
        ("INFO HTTP {}\nValueError: no", "200", "503"),
    ],
)
def test_ids_rows_times_and_paths_make_no_new_cause(message, one, other):
    assert cause(message.format(one)) == cause(message.format(other))


def test_a_file_that_is_named_like_a_word_of_the_message_keeps_its_cause():
    assert len({cause("failed: HTTP 401", name) for name in ("a", "HTTP.csv", "fail.csv", "b.csv")}) == 1


@pytest.mark.parametrize(
    "prefix",
    [
        "2027-01-04 14:53:54 ERROR ",
        "2027-01-04T14:53:54.123Z [error] ",
        "2027-01-04 14:53:54,123 - loader - CRITICAL - ",
        "14:53:54.123 [pool-1-thread-3] ERROR ",
        "2027-01-04 14:53:54.123 +01:00 [ERR] ",
        "2027-01-04 14:53:54.1234|FATAL|",
        "2027-01-04T14:53:54.123+01:00 ERROR 4120 --- ",
        "2027-01-04 14:53:54.123 UTC [4120] ERROR:  ",
        "[14:53:54 ERR] ",
        "[1/4/2027 2:53:54 PM] ",
        "04.01.2027 14:53:54 ",
        "04-Jan-2027 14:53:54.123 SEVERE ",
        "Mon Jan  4 14:53:54 UTC 2027: ",
        "Mon 01/04/2027 14:53:54.12 ",
        "[ERROR] 2027/01/04 14:53:54 ",
        "time=2027-01-04T14:53:54Z level=error ",
        "",
    ],
)
def test_a_logs_time_and_level_are_no_part_of_the_label(prefix):
    assert telling_line(f"{prefix}Error reading row 3\nINFO finished with 1 error") == "Error reading row 3"


@pytest.mark.parametrize("padding", [0, 700, 701])
@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *((JAPANESE, encoding) for encoding in ("cp932", "utf-8", "utf-8-sig", "utf-16", "utf-32")),
        ("Ошибка: не удалось открыть файл, доступ запрещён.", "cp1251"),
        ("Ошибка: не удалось открыть файл, доступ запрещён.", "cp866"),
        ("Fehler: Die Datei konnte nicht geöffnet werden, ungültige Größe.", "cp1252"),
        ("错误:找不到客户代码,请检查文件后重新发送。", "gbk"),
        ("Échec", "utf-8"),
    ],
)
def test_a_report_of_any_length_is_shown_as_its_text(text, encoding, padding):
    data = (f"{text}\r\n" * padding + text).encode(encoding)
    assert set(tail_of(io.BytesIO(data), len(data)).splitlines()) == {text}


def reports(folder, *contents):
    for number, content in enumerate(contents):
        folder.bundle(f"error/{number}.csv")
        folder.put(f"error/{number}.csv.err", content)
    return folder.status()


def test_error_codes_tell_a_sites_causes_apart(folder):
    logged = "2027-01-04 14:53:54 ERROR load failed with "
    uploads = [f"Upload failed: HTTP {code}" for code in (401, 503, 503)]
    found = reports(folder, *uploads, logged + "ORA-00001", logged + "ORA-12541", "load failed with ORA-12541")
    assert len(found.causes) == 4


def test_a_report_in_shift_jis_is_the_cause(folder):
    assert JAPANESE in reports(folder, JAPANESE.encode("cp932")).problems[0].message


def test_the_sites_setting_names_the_encoding_of_reports(folder):
    folder.put("handoff.toml", "[files]\nreport_encoding = 'cp850'")
    assert "Größe" in reports(folder, "Größe".encode("cp850")).problems[0].message


@pytest.mark.parametrize("setting", ["", "utf-8"])
def test_two_unreadable_reports_are_two_causes(folder, setting):
    folder.put("handoff.toml", f"[files]\nreport_encoding = '{setting}'")
    assert len(reports(folder, b"\x01\x02\x81\x82\x03", b"\x01\x02\x83\x84\x03").causes) == 2


def test_a_healthy_site_does_not_load_the_encoding_detector(folder):
    folder.bundle("incoming/a.csv")
    script = "import sys; from handoff_gui.monitor.status import status; status(sys.argv[1]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script, folder], cwd=PROJECT, text=True).split()
    assert ("chardet" in loaded, "msgspec" in loaded) == (False, True)


@pytest.mark.parametrize(
    "form",
    [
        "Upload failed: server responded with {}",
        "Request failed ({})",
        "POST https://api.example.com/orders -> {}",
        "Unexpected response {} from API",
        "E1{}: import rejected",
    ],
)
def test_a_code_with_no_label_of_its_own_still_tells_causes_apart(folder, form):
    for name, code in (("a.csv", 401), ("b.csv", 503), ("c.csv", 503)):
        folder.bundle(f"error/{name}")
        folder.put(f"error/{name}.err", form.format(code))
    assert sorted(len(problem.paths) for problem in folder.status().problems) == [1, 2]
