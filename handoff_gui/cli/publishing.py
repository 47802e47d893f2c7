"""`handoff publish`."""

import glob
import os
import shutil
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import BinaryIO

import click

from handoff_gui.core.basics.parallel import overlapped
from handoff_gui.core.errors import BadInput, Cancelled, Changed, InUse, NameTaken
from handoff_gui.core.files.disk_reader import CHUNK
from handoff_gui.core.senders.order import Turn
from handoff_gui.core.senders.publisher import Delivery, require_name
from handoff_gui.core.senders.sources import Source
from handoff_gui.core.site.site import Site, clean_path

from .options import on_site
from .output import complain, say
from .progress import ProgressLine

_SECONDS_TO_STOP = 10
_STOP_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)]


@click.command()
@on_site
@click.argument("paths", metavar="PATH...", nargs=-1)
@click.option("--key", help="The idempotency key, for one PATH. By default each delivery gets a unique one.")
@click.option("--name", help="The name to publish one PATH under. --run and standard input (-) need one.")
@click.option("--records", type=click.IntRange(min=0), help="The number of records that one PATH should have.")
@click.option("--sender", default="", help="The subfolder of incoming, at a site with one for each sender.")
@click.option("--run", is_flag=True, help="In place of PATH, run the COMMAND after -- and publish its output.")
def publish(
    site: Site, paths: tuple[str, ...], key: str | None, name: str | None, records: int | None, sender: str, run: bool
) -> None:
    """Publish files or folders, each as one bundle, in the order given.

    \b
    To publish a command's standard output, and only if it exits 0:
      handoff publish SITE --name NAME --run -- COMMAND [ARG]...
    """
    if run or paths == ("-",):
        if not name:
            raise BadInput(f"{'The output of a command' if run else 'Standard input'} needs a name; give --name.")
        delivery = Delivery(site, name, key, records, sender)
        if run:
            from handoff_gui.core.senders.export import Export  # 6 ms that other senders need not spend

            write = Export(paths).write_to
            delivery.require_name_free()
            _publish_stream(delivery, write)
        else:
            _publish_stream(delivery, lambda file: shutil.copyfileobj(sys.stdin.buffer, file, CHUNK))
        return
    if not paths:
        raise BadInput("Nothing to publish; give a PATH, or --run and a command.")
    if sys.platform == "win32":  # its shells leave wildcards to the program
        paths = tuple(match for path in paths for match in ("*" in path and sorted(glob.glob(path))) or [path])
    if len(paths) > 1 and (key is not None or name or records is not None or "-" in paths):
        raise BadInput("--key, --name, --records and standard input describe one bundle, so give one PATH.")
    sources = [Source(path if os.path.lexists(path) else clean_path(path)) for path in paths]
    names = [name or source.name for source in sources]
    for each in names:
        require_name(site, each)
    if len({each.casefold() for each in names}) < len(names):
        raise BadInput("Two of the paths have the same name, and only one bundle of a name can wait at a time.")
    all_published = _publish_in_order(
        sources, lambda place, turn: Delivery(site, names[place], key, records, sender, turn)
    )
    raise click.exceptions.Exit(int(not all_published))


def _publish_stream(delivery: Delivery, write: Callable[[BinaryIO], None]) -> None:
    may_stop = True

    def stop() -> None:
        nonlocal may_stop
        if may_stop:
            may_stop = False  # a doubled signal must not cut the clean-up short
            raise KeyboardInterrupt

    try:
        with _on_stop_signal(stop), delivery.as_file() as file:
            try:
                write(file)
            finally:
                may_stop = False  # what is left is to finish or to clean up, and half of either leaves files behind
    except KeyboardInterrupt:
        raise Cancelled(f"Stopped, so {delivery.name} was not published.") from None
    say(f"published  {delivery.name}")


def _publish_in_order(sources: list[Source], prepare: Callable[[int, Turn], Delivery]) -> bool:
    """A bundle that is refused is skipped. Any other error, or a signal, gives up the rest."""
    turns, line = Turn.row(len(sources)), ProgressLine(sys.stderr)
    given_up: list[int] = []

    def send(place: int) -> bool:
        turn = turns[place]
        try:
            delivery = prepare(place, turn)
            delivery.copy_from(sources[place], partial(line.show, place, delivery.name))
            with line.ended(place):
                say(f"published  {delivery.name}")
            return True
        except (NameTaken, Changed, InUse) as error:
            with line.ended(place):
                complain(str(error))
        except Cancelled:
            with line.ended(place):
                given_up.append(place)
        except BaseException:
            turn.stop_all()
            with line.ended(place):
                raise
        finally:
            turn.leave()
        return False

    with _on_stop_signal(turns[0].stop_all):
        published = overlapped(send, range(len(sources)))
    if given_up:
        raise Cancelled(f"Stopped, so {sources[min(given_up)].name} and any paths after it were not published.")
    return all(published)


@contextmanager
def _on_stop_signal(stop: Callable[[], None]) -> Iterator[None]:
    """Launchers double a signal, so only a much later one ends the process at once, as when the share hangs."""
    first: float | None = None

    def handle(number: int, _frame: object) -> None:
        nonlocal first
        if first is None:
            first = time.monotonic()
        elif time.monotonic() - first > _SECONDS_TO_STOP:
            os._exit(128 + number)
        stop()

    heeded = [number for number in _STOP_SIGNALS if signal.getsignal(number) != signal.SIG_IGN]  # as under nohup
    before = {number: signal.signal(number, handle) for number in heeded}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
