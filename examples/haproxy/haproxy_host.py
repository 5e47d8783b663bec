#!/usr/bin/env python3
"""An `exec` host for hindlog that puts HAProxy servers into maintenance, and takes them out.

A peer is a server of one backend. Beside this file, haproxy_host.json names the admin socket, that
backend, and the `server-state-file` through which blocks outlast a reload:

    {"socket": "/run/haproxy/admin.sock", "backend": "providers", "state_file": "/var/lib/haproxy/state"}

HAProxy cannot hold a block's end, so ends are kept beside this file too, in haproxy_host.ends.
"""

import json
import os
import socket
import sys
from pathlib import Path

SETTINGS = Path(sys.argv[0]).with_suffix(".json")
ENDS = Path(sys.argv[0]).with_suffix(".ends")
# The bit of srv_admin_state that `set server ... state maint` sets.
FORCED_MAINTENANCE = 0x01


def ask(address: str, command: str) -> str:
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(address)
        connection.sendall(command.encode() + b"\n")
        return connection.makefile().read().strip()


def servers(address: str, backend: str) -> dict[str, bool]:
    """Each server of the backend, and whether it is in maintenance."""
    lines = ask(address, f"show servers state {backend}").splitlines()
    if lines[:1] != ["1"]:
        sys.exit(f"HAProxy did not list the backend {backend}: {' '.join(lines)}")
    columns = lines[1].removeprefix("# ").split()
    rows = [dict(zip(columns, line.split(), strict=False)) for line in lines[2:]]
    return {row["srv_name"]: bool(int(row["srv_admin_state"]) & FORCED_MAINTENANCE) for row in rows}


def replace(path: Path, text: str) -> None:
    pending = path.with_name(path.name + ".new")
    with pending.open("w") as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    pending.replace(path)


def main(verb: str, peer: str = "", until: str = "") -> None:
    settings = json.loads(SETTINGS.read_text(encoding="utf-8-sig"))
    address, backend, state_file = settings["socket"], settings["backend"], Path(settings["state_file"])
    in_maintenance = servers(address, backend)
    # An end that outlived its block must not cut a later one short.
    kept = json.loads(ENDS.read_text()) if ENDS.exists() else {}
    ends = {name: end for name, end in kept.items() if in_maintenance.get(name)}

    if verb != "list":
        # Only a name that HAProxy itself gave is sent back, so no peer can add a command.
        if peer not in in_maintenance:
            sys.exit(f"the backend {backend} has no server {peer!r}")
        if verb == "block":
            ends[peer] = until
    if ends != kept:
        replace(ENDS, json.dumps(ends))
    if verb == "list":
        for name in filter(in_maintenance.get, in_maintenance):
            print(name, ends.get(name, ""), sep="\t")
        return

    state = {"block": "maint", "unblock": "ready"}[verb]
    if complaint := ask(address, f"set server {backend}/{peer} state {state}"):
        sys.exit(f"HAProxy said: {complaint}")
    try:
        replace(state_file, ask(address, "show servers state") + "\n")
    except OSError as error:
        # A failure would tell hindlog that nothing changed.
        print(f"a reload will lose this change: {error}", file=sys.stderr)


if __name__ == "__main__":
    main(*sys.argv[1:])
