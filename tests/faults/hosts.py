"""Hosts that are network namespaces, each joined to this one by a cable that can be pulled."""

import contextlib
import os
import subprocess
from ipaddress import ip_address

_BENCHMARKING = ip_address("198.18.0.0")  # A /15 that is reserved for tests, and never routed.


class Host:
    """It lasts as long as the standard input of its one process, so it cannot be left behind."""

    def __init__(self, name, stack):
        self.name = name
        command = ["unshare", "--net", "--uts", "sh", "-c", f"hostname {name} && echo && exec cat"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        keeper = stack.enter_context(subprocess.Popen(command, **pipes))
        if not keeper.stdout.readline():
            raise OSError("unshare could not make a namespace")
        self.pid = keeper.pid
        self.prefix = ("nsenter", f"--target={self.pid}", "--net", "--uts")
        self._cable = f"jobflow{self.pid}"

    def plug_in(self, hub, address):
        self._ends = [(f"{address} dev {self._cable}", ()), (f"{hub} dev uplink", self.prefix)]
        _ip(f"link add {self._cable} type veth peer name uplink netns {self.pid}")
        _ip(f"address add {hub}/29 dev {self._cable} noprefixroute")
        _ip(f"address add {address}/29 dev uplink", self.prefix)
        _ip(f"link set {self._cable} up")
        _ip("link set uplink up", self.prefix)
        _ip(f"route add {address} dev {self._cable}")

    def cut_off(self):
        """Send each side's packets to nobody. If a link went down, TCP would know of it."""
        for neighbour, prefix in self._ends:
            _ip(f"neighbour replace {neighbour} lladdr 02:00:00:00:00:01 nud permanent", prefix)

    def heal(self):
        for neighbour, prefix in self._ends:
            _ip(f"neighbour flush to {neighbour} nud permanent", prefix)


def _ip(arguments, prefix=()):
    subprocess.run([*prefix, "ip", *arguments.split()], check=True)


@contextlib.contextmanager
def network(*names):
    """Give the address at which the hosts reach this one, and the hosts."""
    hub = _BENCHMARKING + 8 * (os.getpid() % 16_000) + 1
    with contextlib.ExitStack() as stack:
        hosts = [Host(name, stack) for name in names]
        for number, host in enumerate(hosts, 1):
            host.plug_in(hub, hub + number)
        yield str(hub), hosts
