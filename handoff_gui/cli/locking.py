"""`handoff lock`."""

import os
import signal
import subprocess
import sys

import click

from ..core import named_lease
from ..core.command import Children, find_program
from ..core.errors import BadInput
from ..core.site import Site
from .options import Seconds, lease_option, on_site


@click.command()
@on_site
@click.argument("name")
@click.argument("command", metavar="-- COMMAND [ARG]...", nargs=-1, required=True)
@click.option("--owner", help="The owner shown on the lease. By default, the user's name.")
@click.option("--wait", type=Seconds(min=0), default=0, help="Keep trying for this long if the lease is held.")
@lease_option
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
