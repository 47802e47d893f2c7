"""`handoff publish`, `work` and `lock`: the commands that jobs run."""

import glob
import logging
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import closing, suppress

import click

from ..core import named_lease, sending
from ..core.command import Children, Command, find_program
from ..core.disk import CHUNK
from ..core.errors import BadInput, Changed, HandoffError, InUse, NameTaken, StorageError
from ..core.heartbeat import DEFAULT_TERM
from ..core.parallel import overlapped
from ..core.processing import Outcome
from ..core.site import Site, clean_path
from ..core.worker import MAX_JOBS, Worker
from ..monitor.words import printable
from .options import Seconds, on_site
from .output import complain, say

_lease_option = click.option(
    "--lease", type=Seconds(), default=DEFAULT_TERM, show_default=True, help="How long the lease lasts unrenewed."
)


@click.command()
@on_site
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option("--key", help="The idempotency key, for one PATH. By default each delivery gets a unique one.")
@click.option("--name", help="The name to publish one PATH under. Standard input (-) needs one.")
@click.option("--records", type=click.IntRange(min=0), help="The number of records that one PATH should have.")
@click.option("--sender", default="", help="The subfolder of incoming, at a site with one for each sender.")
def publish(
    site: Site, paths: tuple[str, ...], key: str | None, name: str | None, records: int | None, sender: str
) -> None:
    """Publish files or folders, each as one bundle."""
    if sys.platform == "win32":  # its shells leave wildcards to the program
        paths = tuple(match for path in paths for match in ("*" in path and sorted(glob.glob(path))) or [path])
    if len(paths) > 1 and (key is not None or name or records is not None or "-" in paths):
        raise BadInput("--key, --name, --records and standard input describe one bundle, so give one PATH.")
    if paths == ("-",):
        if not name:
            raise BadInput("Standard input has no name; give one with --name.")
        with sending.publishing(site, name, key=key, record_count=records, sender=sender) as file:
            shutil.copyfileobj(sys.stdin.buffer, file, CHUNK)
        say(f"published  {name}")
        return
    sources = [sending.Source(path if os.path.lexists(path) else clean_path(path)) for path in paths]
    names = [name or source.name for source in sources]
    for each in names:
        sending.require_name(site, each)
    if len({each.casefold() for each in names}) < len(names):
        raise BadInput("Two of the paths have the same name, and only one bundle of a name can wait at a time.")

    def send(source: sending.Source) -> HandoffError | None:
        try:
            sending.publish(site, source, name=name, key=key, record_count=records, sender=sender)
        except (NameTaken, Changed, InUse) as error:
            complain(str(error))
            return error
        say(f"published  {name or source.name}")
        return None

    raise click.exceptions.Exit(int(any(overlapped(send, sources))))


class _Lines(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        with suppress(OSError):
            click.echo(self.format(record), err=True)

    def format(self, record: logging.LogRecord) -> str:
        return f"{time.strftime('%H:%M:%S', time.localtime(record.created))} {printable(record.getMessage())}"


@click.command()
@on_site
@click.argument("command", metavar="-- COMMAND [ARG]...", nargs=-1, required=True)
@click.option("--name", default="worker", show_default=True, help="The owner shown on the lease.")
@click.option("--drain", is_flag=True, help="Stop once nothing is ready.")
@click.option("--jobs", type=click.IntRange(1, MAX_JOBS), default=1, show_default=True, help="Bundles at once.")
@_lease_option
@click.option("--safe-to-repeat", is_flag=True, help="Running COMMAND twice does no harm, so nothing is left in doubt.")
def work(
    site: Site, command: tuple[str, ...], name: str, drain: bool, jobs: int, lease: float, safe_to_repeat: bool
) -> None:
    """Run COMMAND on each ready bundle.

    {} in an ARG becomes the payload's path; no shell is involved. Exit 0 archives the bundle, and anything else
    moves it to error.
    """
    log, lines = logging.getLogger("handoff"), _Lines()
    log.setLevel(logging.INFO)
    with closing(Command(command, echo=sys.stdout.buffer)) as handler:
        worker = Worker(
            *(site, handler),
            name=name,
            drain=drain,
            jobs=jobs,
            lease=lease,
            safe_to_repeat=safe_to_repeat,
            abort_handlers=handler.close,
        )
        log.addHandler(lines)
        try:
            outcomes = worker.run()
        finally:
            log.removeHandler(lines)
    counts = ", ".join(
        f"{outcomes[outcome]:,} {outcome}" for outcome in (Outcome.DONE, Outcome.DUPLICATE, Outcome.FAILED)
    )
    click.echo(counts, err=True)
    if drain and any(isinstance(error, StorageError) for error in worker.obstacles.values()):
        raise click.exceptions.Exit(StorageError.exit_code)
    raise click.exceptions.Exit(int(drain and bool(outcomes[Outcome.FAILED] or worker.obstacles)))


@click.command()
@on_site
@click.argument("name")
@click.argument("command", metavar="-- COMMAND [ARG]...", nargs=-1, required=True)
@click.option("--owner", help="The owner shown on the lease. By default, the user's name.")
@click.option("--wait", type=Seconds(min=0), default=0, help="Keep trying for this long if the lease is held.")
@_lease_option
def lock(site: Site, name: str, command: tuple[str, ...], owner: str | None, wait: float, lease: float) -> None:
    """Run COMMAND under a named lease.

    Exits with COMMAND's code. If the lease is held, COMMAND does not run; if it is lost, COMMAND is ended.
    Both exit 1.
    """
    program, children = find_program(command), Children()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the lease is released
    with named_lease.lock(site, name, owner=owner, lease=lease, wait=wait, on_loss=children.end) as held:
        try:
            variables = os.environ | {"HANDOFF_GENERATION": str(held.generation)}
            # In its own process group, a command that read the terminal would be stopped by it.
            stdin = subprocess.DEVNULL if sys.stdin is None or sys.stdin.isatty() else None
            code = children.wait(children.start([program, *command[1:]], variables, stdin))
        except OSError as error:
            raise BadInput(f"Cannot run {command[0]}: {error.strerror}.") from error
        finally:
            children.end()
    raise click.exceptions.Exit(code if code >= 0 else 128 - code)
