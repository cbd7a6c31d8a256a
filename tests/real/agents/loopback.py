"""Runs a program with no network but a loopback of its own, on which it still reaches one server of the tests.

`unshare` starts this file in a new network namespace. It opens the server's port there, hands that socket out to the
tests through a Unix socket, and becomes the program. So no process stands between Ampersat and the agent.
"""

import contextlib
import functools
import os
import shutil
import socket
import struct
import subprocess
import sys
import tempfile
import threading

_UNSHARE = (shutil.which("unshare") or "unshare", "--user", "--map-root-user", "--net")
_SIOCSIFFLAGS, _IFF_UP = 0x8914, 1


@functools.cache
def has_namespaces():
    try:
        return subprocess.run([*_UNSHARE, sys.executable, "-c", ""], capture_output=True).returncode == 0
    except OSError:
        return False


@contextlib.contextmanager
def only_reaching(server):
    """Gives the words to put before a command. There are none on a system without namespaces."""
    if not has_namespaces():
        yield ()
        return
    listeners = []

    def serve(listener):
        with listener, contextlib.suppress(OSError):
            while True:
                server.process_request(*listener.accept())

    def take_listeners():
        with contextlib.suppress(OSError):
            while descriptors := socket.recv_fds(hatch, 1, 1)[1]:
                listeners.append(socket.socket(fileno=descriptors[0]))
                threading.Thread(target=serve, args=(listeners[-1],), daemon=True).start()

    # A Unix socket's path must be short, and pytest's folders are not.
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as hatch:
        hatch.bind(os.path.join(folder, "hatch"))
        threading.Thread(target=take_listeners, daemon=True).start()
        try:
            yield (*_UNSHARE, sys.executable, "-I", __file__, hatch.getsockname(), str(server.server_port))
        finally:
            for each in (hatch, *listeners):
                each.shutdown(socket.SHUT_RD)


def _enter(hatch, port, *command):
    import fcntl

    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as outside:
        fcntl.ioctl(outside, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
        outside.connect(hatch)
        with socket.create_server(("127.0.0.1", int(port))) as listener:
            socket.send_fds(outside, [b"."], [listener.fileno()])
    os.execv(command[0], command)


if __name__ == "__main__":
    _enter(*sys.argv[1:])
