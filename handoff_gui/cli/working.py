"""`handoff work`."""

import logging
import sys
import time
from contextlib import closing, suppress

import click

from handoff_gui.core.errors import StorageError
from handoff_gui.core.processes.children import TIME_TO_CLEAN_UP
from handoff_gui.core.site.site import Site
from handoff_gui.core.workers.command import CommandHandler
from handoff_gui.core.workers.processor import Outcome
from handoff_gui.core.workers.worker import MAX_JOBS, Worker
from handoff_gui.monitor.words import printable

from .options import Seconds, lease_option, on_site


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
@lease_option
@click.option("--safe-to-repeat", is_flag=True, help="Running COMMAND twice does no harm, so nothing is left in doubt.")
@click.option(
    "--time-limit",
    type=Seconds(min=0, min_open=True),
    help=f"Ask COMMAND to stop after this long on one bundle, and kill it {TIME_TO_CLEAN_UP:g} seconds later.",
)
def work(
    site: Site,
    command: tuple[str, ...],
    name: str,
    drain: bool,
    jobs: int,
    lease: float,
    safe_to_repeat: bool,
    time_limit: float | None,
) -> None:
    """Run COMMAND on each ready bundle.

    {} in an ARG becomes the payload's path; no shell is involved. What COMMAND starts ends with it.

    \b
    How COMMAND ends decides where the bundle goes:
      exit 0                           archive
      exit 75, or it cannot start      back to incoming: nothing was done, try later
      a signal, or --time-limit        in doubt, unless --safe-to-repeat
      any other exit code, or a crash  error
    """
    log, lines = logging.getLogger("handoff"), _Lines()
    log.setLevel(logging.INFO)
    with closing(CommandHandler(command, echo=sys.stdout.buffer, time_limit=time_limit)) as handler:
        worker = Worker(
            site,
            handler,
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
    shown = (outcome for outcome in Outcome if outcomes[outcome] or outcome is not Outcome.IN_DOUBT)
    counts = ", ".join(f"{outcomes[outcome]:,} {outcome}" for outcome in shown)
    counts += f", {len(worker.obstacles):,} left waiting" if worker.obstacles else ""
    click.echo(counts, err=True)
    if drain and any(isinstance(error, StorageError) for error in worker.obstacles.values()):
        raise click.exceptions.Exit(StorageError.exit_code)
    raise click.exceptions.Exit(
        int(drain and bool(outcomes[Outcome.FAILED] or outcomes[Outcome.IN_DOUBT] or worker.obstacles))
    )
