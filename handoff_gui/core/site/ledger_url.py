"""The `url` under `[ledger]`. It lies on a share, so it may hold no password, and no message repeats a bad one."""

import re

from handoff_gui.core.basics.lazy import lazy_pattern

SQLITE = "sqlite:///"
POSTGRES = ("postgresql://", "postgres://")

_PASSWORDS = lazy_pattern(
    r"""(?<=://)(?P<user>[^:@\s]*):\S*(?=@)"""
    r"""|[?&\s](?:ssl)?password\s*=\s*[^&\s'"]*"""
    r"""|[?&]\w*(?:secret|_key)=[^&\s'"]*""",
    re.IGNORECASE,
)


def require_ledger_url(url: str) -> None:
    if url.startswith(SQLITE):
        if url.removeprefix(SQLITE).strip() in ("", ":memory:") or "\0" in url:
            raise ValueError("`url` must name a file, as in 'sqlite:///ledger.db'")
    elif _PASSWORDS.search(url):
        raise ValueError("`url` must not hold a password. Put it in PGPASSWORD or in PostgreSQL's password file")
    elif url and not (url.startswith(POSTGRES) and url.isprintable()):
        raise ValueError("`url` must begin with 'sqlite:///' or 'postgresql://', or be left out for the folder")


def without_passwords(settings: str) -> str:
    """A settings file's text, fit to be shown or kept."""
    return re.sub(
        r"(?im)^(?:.*\W)?url\s*=(?!\s*['\"]sqlite:).*$",
        lambda line: _PASSWORDS.sub(lambda found: found["user"] or "", line[0]),
        settings,
    )
