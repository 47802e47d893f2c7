"""Where a PostgreSQL URL leads, as libpq reads it, and whether this machine's own set-up names that place."""

import os
import re
import stat
import sys
from pathlib import Path

import psycopg
from psycopg.conninfo import conninfo_to_dict

from handoff_gui.core.errors import BadInput

from .sql import first_line

Server = tuple[str, str]
"""A host or a socket's folder, and a port."""

_USUAL_PORT = "5432"
# Any other can lead elsewhere (hostaddr, service), name a file here (passfile, sslkey) or lower a guard.
_HARMLESS = {
    *("host", "port", "user", "dbname", "application_name", "fallback_application_name", "client_encoding"),
    *("connect_timeout", "keepalives", "keepalives_idle", "keepalives_interval", "keepalives_count"),
    *("tcp_user_timeout", "target_session_attrs", "load_balance_hosts"),
}
_SSL_MODES = ("disable", "allow", "prefer", "require", "verify-ca", "verify-full")
_PASSWORD_LINE = re.compile(r"(?!#)((?:\\.|[^:\\])+):((?:\\.|[^:\\])+):")


class Address:
    def __init__(self, url: str) -> None:
        try:
            self.options = {name: str(value) for name, value in conninfo_to_dict(url).items()}
        except (psycopg.Error, UnicodeError) as error:
            raise BadInput(f"The ledger {url} is not a PostgreSQL address: {first_line(error)}.") from None
        self.servers = _paired(self.options.get("host", _own_hosts()), self.options.get("port", _own_ports()))

    def __str__(self) -> str:
        """Spelled out, since `?host=` or `hostaddr` overrides the host that a URL seems to name."""
        servers = " or ".join(f"{host or 'the default host'} port {port}" for host, port in self.servers)
        unusual = ", ".join(f"{name}={self.options[name]}" for name in self._unusual())
        if self.options.keys() & {"hostaddr", "service"}:
            return f"wherever {unusual} leads"
        return f"{servers} with {unusual}" if unusual else servers

    def _unusual(self) -> list[str]:
        harmless = _HARMLESS | ({"sslmode"} if _is_no_weaker(self.options.get("sslmode", "")) else set())
        return [name for name in self.options if name not in harmless]

    def is_named_by_this_machine(self) -> bool:
        named = {server for server in _paired(_own_hosts(), _own_ports()) if server[0]} | _in_password_file()
        return not self._unusual() and named.issuperset(self.servers)


def _own_hosts() -> str:
    return os.environ.get("PGHOST") or os.environ.get("PGHOSTADDR", "")


def _own_ports() -> str:
    return os.environ.get("PGPORT", "")


def _paired(hosts: str, ports: str) -> list[Server]:
    """One port serves all hosts. libpq refuses lists of unequal length, so for those every pair is counted."""
    each_host, each_port = hosts.split(","), [port or _USUAL_PORT for port in ports.split(",")]
    if len(each_host) == len(each_port):
        return list(zip(each_host, each_port, strict=True))
    return [(host, port) for host in each_host for port in each_port]


def _is_no_weaker(ssl_mode: str) -> bool:
    # A service file may ask for more than the environment shows, and the system's roots imply the most.
    is_strictest = os.environ.get("PGSERVICE") or os.environ.get("PGSSLROOTCERT") == "system"
    own = "verify-full" if is_strictest else os.environ.get("PGSSLMODE", "prefer")
    return own in _SSL_MODES and ssl_mode in _SSL_MODES[_SSL_MODES.index(own) :]


def _in_password_file() -> set[Server]:
    """A `*` names nothing: not a host, and no port but this machine's usual one."""
    servers: set[Server] = set()
    for line in _password_lines():
        if (found := _PASSWORD_LINE.match(line)) and found[1] != "*":
            host, port = (re.sub(r"\\(.)", r"\1", field) for field in found.groups())
            for each in (host, "") if host == "localhost" else (host,):  # which also stands for the default socket
                servers.update(_paired(each, _own_ports() if port == "*" else port))
    return servers


def _password_lines() -> list[str]:
    usual = "%APPDATA%/postgresql/pgpass.conf" if sys.platform == "win32" else "~/.pgpass"
    file = Path(os.environ.get("PGPASSFILE") or os.path.expanduser(os.path.expandvars(usual)))
    try:
        mode = file.stat().st_mode
        if not stat.S_ISREG(mode) or (sys.platform != "win32" and mode & 0o077):  # libpq ignores it too
            return []
        return file.read_bytes().decode(errors="replace").split("\n")
    except OSError:
        return []
