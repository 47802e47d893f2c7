"""The numbers in a message that say what went wrong, as opposed to where, when or to which record."""

import re

_GAP = r"""["']?\s{0,3}[:=#]?\s{0,3}[\[("']?"""
_WHOLE = r"(?![\w-]|[.:/]\w)"
_NO_AMOUNT = r"(?!\s(?:rows?|records?|lines?|files?|bytes?|items?|errors?|results?|of|out|m?s|sec\w*|times)\b)"
_LETTERED = r"(?-i:[A-Z]{1,8}[-_]?\d{1,7}[A-Z]?|\d{1,4}[A-Z]\d{0,3})"
_VALUE = rf"(?:0x[0-9a-f]+|-?\d{{1,10}}{_NO_AMOUNT}|{_LETTERED}){_WHOLE}"

_KIND = r"(?:error|err|exit|status|return|result|response|reason|fault|vendor|native|sql|http|win32)"
_LABEL = (
    rf"(?:{_KIND}[ _-]?(?:code|status|state|number|no|level|value|error)"
    r"|(?:(?<![a-z] )|(?<=with ))code"  # a postal code or a customer code is data
    r"|error|err|errno|winerror|hresult|hr|status|rc|msg|exit|exited(?: with)?|failed with|returned(?: error)?"
    r"|fehler|fehlercode|erreur|errore|erro|fout|https?(?:/\d(?:\.\d)?)?|s?ftp|smtp)"
)
_OTHER_LABELS = r"(?:エラー(?:コード)?|错误(?:代码|码)?|錯誤|오류|[Оо]шибка)：?"

_FORMS = (
    rf"\b{_LABEL}{_GAP}{_VALUE}(?: \([0-9a-z]{{5}}\))?",  # MySQL adds the SQLSTATE
    rf"{_OTHER_LABELS}{_GAP}{_VALUE}",
    # A prefix and a number is also what an order's id looks like, so with no label only these makers' count.
    r"\b(?:ORA|PLS|TNS|SP2|RMAN|KUP|IMP|EXP|UD[EI]|DP[IY]|SQL\*Loader|FRM|JBO)-\d{3,5}\b",
    r"\b(?:SQL|DB2|CLI)\d{4,5}[NWC]\b|\b(?:AMQ|CPF|AADSTS|MSB)\d{4,7}[A-Z]?\b",
    r"\b0x[8c][0-9a-f]{7}\b",  # HRESULT and NTSTATUS
    r"(?<=exception )\((?:\d{1,5})\)",
    r"\w*error(?:: )?\(\d{1,5}(?=[,)])",  # the arguments of a Python exception
    r"""(?-i:(?<=[\[('"])(?:[0-5]\d[0-9A-Z]\d\d|(?:HY|IM|XX|P0)[0-9A-Z]\d\d)(?=\] ?\[|', ['"]\[))""",  # ODBC
    r"(?<=exception: )(?-i:[0-9][0-9A-Z]{4})(?=: )",  # Npgsql
    r"(?<=curl: )\(\d+\)",
    r"\b[45]\d\d(?=\)?:? \(?(?:client error|server error|bad |unauthori|forbidden|too many|internal|service |gateway))",
    rf"(?:responded(?: with)?|response|replied(?: with)?|answered|failed|[-=]>){_GAP}[45]\d\d{_NO_AMOUNT}{_WHOLE}",
    r"(?-i:E(?:RR)?-?\d{3,5})(?=: )",
    r"\b[45]\d\d[ -][45]\.\d\.\d+\b",  # SMTP
    r"\bsignal \d+",
)
ERROR_CODE = f"(?<![\\w-])(?:{'|'.join(_FORMS)})"
"""To be compiled with `FLAGS`."""
FLAGS = re.IGNORECASE | re.ASCII

_SUCCESS = r"\D*0+|.*(?:http|status).*\D[123]\d\d"


def error_codes(line: str) -> list[str]:
    """Each with its label, as it is written."""
    found = re.findall(ERROR_CODE, line, FLAGS) if re.search(r"\d", line) else []
    return [
        code + ")" * (code.count("(") - code.count(")")) for code in found if not re.fullmatch(_SUCCESS, code, FLAGS)
    ]
