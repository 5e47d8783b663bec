#!/usr/bin/env python3
"""An `exec` host for hindlog that puts HAProxy servers into maintenance, and takes them out.

A peer is a server of one backend. Beside this file, haproxy_host.json names the admin socket, that
backend, and the `server-state-file` through which blocks outlast a reload:

    {"socket": "/run/haproxy/admin.sock", "backend": "providers", "state_file": "/var/lib/haproxy/state"}

What HAProxy cannot hold about a block, such as its end, is kept beside this file in haproxy_host.ends.
"""

import fcntl
import json
import os
import re
import socket
import sys
from dataclasses import asdict, dataclass
from pathlib import Path

SETTINGS = Path(sys.argv[0]).with_suffix(".json")
BLOCKS = Path(sys.argv[0]).with_suffix(".ends")
# The bits of srv_admin_state that `set server ... state maint` and `state drain` set. Each command clears the other's.
FORCED_MAINTENANCE = 0x01
FORCED_DRAIN = 0x08

# One row of `show servers state`, by column name.
Server = dict[str, str]


@dataclass
class Block:
    """A server that this script put into maintenance."""

    until: str
    # Whether the server was draining before the block, and must drain again after it.
    draining: bool = False
    # The HAProxy process in which the server's port is known not to have come from the state file.
    process: str = ""


@dataclass
class Backend:
    """One backend of a running HAProxy."""

    admin_socket: str
    name: str

    def ask(self, command: str) -> str:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(self.admin_socket)
            connection.sendall(command.encode() + b"\n")
            return connection.makefile().read().strip()

    def servers(self) -> dict[str, Server]:
        lines = self.ask(f"show servers state {self.name}").splitlines()
        if lines[:1] != ["1"]:
            sys.exit(f"HAProxy did not list the backend {self.name}: {' '.join(lines)}")
        columns = lines[1].removeprefix("# ").split()
        rows = [dict(zip(columns, line.split(), strict=False)) for line in lines[2:]]
        return {row["srv_name"]: row for row in rows}

    def set_state(self, server: str, state: str) -> None:
        if complaint := self.ask(f"set server {self.name}/{server} state {state}"):
            sys.exit(f"HAProxy said: {complaint}")

    def process(self) -> str:
        """Returns a text that changes at each reload. In a container, the process id alone may not."""
        return " ".join(re.findall(r"^(?:Pid|Start_time_sec): (\d+)$", self.ask("show info"), re.MULTILINE))

    def configured_port(self, server: str) -> str | None:
        """Returns the port on the server's line in HAProxy's configuration, if that line can be read and has one."""
        in_backend = False
        for name in self.ask("show env HAPROXY_CFGFILES").partition("=")[2].split(";"):
            try:
                lines = Path(name).read_text(errors="replace").splitlines()
            except OSError:
                continue
            for words in map(str.split, lines):
                if words[:1] in (["backend"], ["listen"]):
                    in_backend = words[1:2] == [self.name]
                elif in_backend and words[:2] == ["server", server] and len(words) > 2:
                    port = re.search(r":(\d+)$", words[2])
                    return port[1] if port else None
        return None


def has_flag(server: Server, flag: int) -> bool:
    return bool(int(server["srv_admin_state"]) & flag)


def load_blocks() -> dict[str, Block]:
    saved = json.loads(BLOCKS.read_text()) if BLOCKS.exists() else {}
    # An entry may also be just the block's end.
    return {name: Block(**entry) if isinstance(entry, dict) else Block(entry) for name, entry in saved.items()}


def state_line(server: Server) -> str:
    """Returns a line of the state file that puts the server into maintenance, and leaves the rest to the configuration.

    The columns are the first twenty of `show servers state`, which is the fewest that HAProxy loads. A dash or a zero
    gives no address, host name or check state. The port cannot be left out: see `correct_ports`.
    """
    identity = [server[column] for column in ("be_id", "be_name", "srv_id", "srv_name")]
    weight = server["srv_iweight"]
    state = ["-", "0", str(FORCED_MAINTENANCE), weight, weight, "0", "1", "0", "0", "0", "0", "0", "0"]
    return " ".join([*identity, *state, "-", server["srv_port"], "-"]) + "\n"


def correct_ports(backend: Backend, servers: dict[str, Server], blocks: dict[str, Block]) -> None:
    """After a reload, gives each blocked server its configured port, which the state file has overridden."""
    process = backend.process()
    for name, block in blocks.items():
        if block.process == process or name not in servers:
            continue
        block.process = process
        port = backend.configured_port(name)
        if port and port != servers[name]["srv_port"]:
            backend.ask(f"set server {backend.name}/{name} addr {servers[name]['srv_addr']} port {port}")
            servers[name] = backend.servers()[name]


def replace(path: Path, text: str) -> None:
    if path.exists() and path.read_text() == text:
        return
    pending = path.with_name(path.name + ".new")
    with pending.open("w") as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    pending.replace(path)


def run(backend: Backend, state_file: Path, verb: str, peer: str = "", until: str = "") -> None:
    servers = backend.servers()
    # Only a name that HAProxy itself gave is sent back, so no peer can add a command.
    if verb != "list" and peer not in servers:
        sys.exit(f"the backend {backend.name} has no server {peer!r}")
    blocks = load_blocks()
    correct_ports(backend, servers, blocks)
    in_maintenance = [name for name, server in servers.items() if has_flag(server, FORCED_MAINTENANCE)]
    # A block that someone has lifted must not come back at a reload, nor its end cut a later block short.
    blocks = {name: block for name, block in blocks.items() if name in in_maintenance}
    if verb == "block":
        new_block = Block(until, has_flag(servers[peer], FORCED_DRAIN), backend.process())
        blocks.setdefault(peer, new_block).until = until

    # The files are written first, because a failure tells hindlog that nothing changed.
    outlast_reload = [name for name in blocks if (verb, name) != ("unblock", peer)]
    replace(state_file, "1\n" + "".join(state_line(servers[name]) for name in outlast_reload))
    replace(BLOCKS, json.dumps({name: asdict(block) for name, block in blocks.items()}))

    if verb == "list":
        for name in in_maintenance:
            print(name, blocks[name].until if name in blocks else "", sep="\t")
    elif verb == "block":
        backend.set_state(peer, "maint")
    elif verb == "unblock" and peer in in_maintenance:
        backend.set_state(peer, "drain" if peer in blocks and blocks[peer].draining else "ready")


def main() -> None:
    if sys.argv[1:2] not in (["list"], ["block"], ["unblock"]):
        sys.exit("usage: haproxy_host.py list | block PEER [UNTIL] | unblock PEER")
    with SETTINGS.open(encoding="utf-8-sig") as file:
        # Several stores, and HAProxy's reload, may call this script at once.
        fcntl.flock(file, fcntl.LOCK_EX)
        settings = json.load(file)
        run(Backend(settings["socket"], settings["backend"]), Path(settings["state_file"]), *sys.argv[1:])


if __name__ == "__main__":
    main()
