"""A small program that runs one command at a time for its owner, and lets nothing of that command outlive either.

It is run as a script, and imports nothing of ours so that it starts quickly. On Linux it adopts every orphan below it,
so no new process group or session hides a process from it. Elsewhere it reaches the command's process group.
"""

from __future__ import annotations

import fcntl
import marshal
import os
import select
import signal
import socket
import sys
import time
from contextlib import suppress

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

assert sys.platform != "win32"

START, SIGNAL, READY, NOT_STARTED, ENDED, ENDED_LAST = range(6)
"""What a message starts with. After `ENDED_LAST` the keeper exits, as it is left with a process that would not die."""

_LENGTH = 4
_SET_CHILD_SUBREAPER = 36
_LINGER = 0.25
"""For what a command leaves to finish by itself, such as the tee of `exec > >(tee log)`."""
_DYING = 2.0
"""A killed process runs no more, but one that is stuck in a dead share may never be gone."""


def send(channel: socket.socket, message: tuple[Any, ...], descriptor: int | None = None) -> None:
    body = marshal.dumps(message)
    data = len(body).to_bytes(_LENGTH) + body
    sent = 0 if descriptor is None else socket.send_fds(channel, [data], [descriptor])
    if sent < len(data):
        channel.sendall(data[sent:])


def receive(channel: socket.socket) -> tuple[tuple[Any, ...], list[int]]:
    """The next message and its descriptors. The message is empty once the other end is gone."""
    with suppress(ConnectionError, EOFError):
        length, descriptors, _, _ = socket.recv_fds(channel, _LENGTH, 1)
        body, size = b"", int.from_bytes(length)
        while len(body) < size and (more := channel.recv(size - len(body))):
            body += more
        return marshal.loads(body), descriptors
    return (), []


def _descendants() -> list[tuple[int, int]]:
    """Each with its process group."""
    below: dict[int, list[tuple[int, int]]] = {}
    with suppress(FileNotFoundError):
        for name in filter(str.isdigit, os.listdir("/proc")):
            with suppress(OSError, ValueError), open(f"/proc/{name}/stat", "rb") as file:
                parent, group = file.read().rpartition(b")")[2].split()[1:3]
                below.setdefault(int(parent), []).append((int(name), int(group)))
    found = below.pop(os.getpid(), [])
    for pid, _ in found:
        found.extend(below.pop(pid, []))
    return found


def _signal(targets: list[int], number: int) -> None:
    for target in targets:
        with suppress(ProcessLookupError, PermissionError):
            os.kill(target, number)


def _adopt_orphans() -> None:
    if sys.platform == "linux":
        with suppress(ImportError):  # Python can be built without it
            import ctypes

            ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0)))


def _make_tripwire() -> tuple[int, ...]:
    """Both ends of a pipe. Should we be killed, Linux closes one, and sends SIGKILL to the owner of the other."""
    ends: tuple[int, ...] = ()
    if sys.platform == "linux":
        for end in (ends := os.pipe()):
            fcntl.fcntl(end, fcntl.F_SETSIG, signal.SIGKILL)
            fcntl.fcntl(end, fcntl.F_SETFL, os.O_ASYNC)
    return ends


class _Keeper:
    def __init__(self, channel: socket.socket) -> None:
        self._channel = channel
        self._pid = 0
        self._code: int | None = None
        self._tripwire = _make_tripwire()
        self._woken, wake = os.pipe()
        os.set_blocking(wake, False)
        signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
        self._events = select.poll()
        self._events.register(channel, select.POLLIN)
        self._events.register(self._woken, select.POLLIN)

    def serve(self) -> None:
        send(self._channel, (READY,))
        environment = dict(receive(self._channel)[0])
        while True:
            message, output = receive(self._channel)
            if not message:
                return
            if message[0] != START:
                continue  # a signal for a command that has ended meanwhile
            _, command, variables, no_input = message
            try:
                self._start(command, environment | variables, no_input, output)
            except OSError as error:
                send(self._channel, (NOT_STARTED, error.errno))
                continue
            try:
                self._wait()
            finally:
                all_gone = self._kill_the_rest()
            code = -signal.SIGKILL.value if self._code is None else self._code
            send(self._channel, (ENDED if all_gone else ENDED_LAST, code))
            if not all_gone:
                return

    def _start(self, command: list[bytes], environment: dict[bytes, bytes], no_input: bool, output: list[int]) -> None:
        actions: list[tuple[object, ...]] = []
        for descriptor in output:
            os.set_inheritable(descriptor, False)
            actions += [(os.POSIX_SPAWN_DUP2, descriptor, 1), (os.POSIX_SPAWN_DUP2, descriptor, 2)]
        if no_input:
            actions.append((os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDWR, 0))
        python_ignores = signal.SIGPIPE, signal.SIGXFSZ
        try:
            # In a group of its own, its `kill 0` reaches nobody else, and the terminal's Ctrl+C misses it.
            self._pid = os.posix_spawn(
                command[0], command, environment, file_actions=actions, setpgroup=0, setsigdef=python_ignores
            )
        finally:
            for descriptor in output:
                os.close(descriptor)
        self._code = None
        with suppress(ProcessLookupError):
            for end in self._tripwire:
                fcntl.fcntl(end, fcntl.F_SETOWN, -self._pid)

    def _wait(self) -> None:
        """Returns when all has ended, or what is left is to be killed."""
        asked_to_stop, linger_until = False, None
        while self._reap():
            timeout = None
            # A shell dies of SIGTERM at once, while the program that it started is still cleaning up.
            if self._code is not None and not asked_to_stop:
                linger_until = linger_until or time.monotonic() + _LINGER
                if (timeout := (linger_until - time.monotonic()) * 1000) <= 0:
                    return
            for descriptor, _ in self._events.poll(timeout):
                if descriptor == self._woken:
                    os.read(self._woken, 4096)
                    continue
                message, _ = receive(self._channel)
                if not message:
                    return
                asked_to_stop, everyone = True, self._everyone()
                _signal(everyone, message[1])
                _signal(everyone, signal.SIGCONT)

    def _reap(self) -> bool:
        """Returns whether any child is left."""
        try:
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == self._pid and self._code is None:
                    self._code = os.waitstatus_to_exitcode(ended[1])
        except ChildProcessError:
            return False
        return True

    def _everyone(self) -> list[int]:
        return [-self._pid, *(pid for pid, group in _descendants() if group != self._pid)]

    def _kill_the_rest(self) -> bool:
        _signal([-self._pid], signal.SIGKILL)
        deadline = time.monotonic() + _DYING
        while self._reap():  # again and again, since one may have forked after the look
            if time.monotonic() > deadline:
                return False
            _signal(self._everyone(), signal.SIGKILL)
            time.sleep(0.002)
        return True


def _main() -> None:
    channel = socket.socket(fileno=int(sys.argv[1]))
    channel.set_inheritable(False)
    # A service manager signals every process, and we must outlast the command. A handler, unlike SIG_IGN, is not
    # passed on to the command; what nohup ignores stays ignored.
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda *_: None)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    _adopt_orphans()
    with suppress(ConnectionError):
        _Keeper(channel).serve()
    os._exit(0)  # our owner waits for this, and there is nothing to tidy


if __name__ == "__main__":
    _main()
