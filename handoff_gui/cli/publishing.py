"""`handoff publish`."""

import glob
import os
import shutil
import sys

import click

from ..core import sending
from ..core.disk import CHUNK
from ..core.errors import BadInput, Changed, HandoffError, InUse, NameTaken
from ..core.parallel import overlapped
from ..core.site import Site, clean_path
from .options import on_site
from .output import complain, say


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
