"""Verdicts stop real requests: HAProxy on loopback, three backends, and the shipped `exec` host."""

import http.client
import json
import os
import shutil
import socket
import subprocess
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

HINDLOG = Path(os.environ["HINDLOG"]).resolve()
HOST = Path("examples/haproxy/haproxy_host.py").resolve()
PROVIDERS = {"provider-a", "provider-b", "provider-c"}
CONFIGURATION = """
global
    maxconn 64
    stats socket {folder}/admin.sock mode 600 level admin
    server-state-file {folder}/servers.state
defaults
    mode http
    timeout connect 5s
    timeout client 5s
    timeout server 5s
    load-server-state-from-file global
frontend gateway
    bind fd@{listener}
    default_backend providers
backend providers
    balance roundrobin
{servers}
"""


def start_provider(name: str) -> int:
    class Provider(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self.send_response(200)
            self.end_headers()
            self.wfile.write(name.encode())

        def log_message(self, *_: object) -> None:
            pass

    server = HTTPServer(("127.0.0.1", 0), Provider)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server.server_port


def reached(port: int) -> set[str]:
    """The providers that answer a dozen requests."""
    names = set()
    for _ in range(12):
        connection = http.client.HTTPConnection("127.0.0.1", port, timeout=10)
        connection.request("GET", "/")
        names.add(connection.getresponse().read().decode())
        connection.close()
    return names


@contextmanager
def haproxy(providers: dict[str, int]) -> Iterator[int]:
    servers = "\n".join(f"    server {name} 127.0.0.1:{port}" for name, port in providers.items())
    with socket.create_server(("127.0.0.1", 0)) as listener:
        text = CONFIGURATION.format(folder=Path.cwd(), listener=listener.fileno(), servers=servers)
        Path("haproxy.cfg").write_text(text)
        command = ["haproxy", "-q", "-db", "-f", str(Path("haproxy.cfg").resolve())]
        with subprocess.Popen(command, pass_fds=[listener.fileno()]) as process:
            try:
                # The first answer shows that HAProxy has started, and so that its admin socket is there.
                reached(listener.getsockname()[1])
                yield listener.getsockname()[1]
            finally:
                process.terminate()


def admin(command: str) -> str:
    """Sends an operator's command to HAProxy."""
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect("admin.sock")
        connection.sendall(command.encode() + b"\n")
        return connection.makefile().read()


def is_draining(server: str) -> bool:
    rows = [line.split(",") for line in admin("show stat").splitlines()]
    return next(row for row in rows if row[:2] == ["providers", server])[rows[0].index("status")] == "DRAIN"


def hindlog(store: str, *arguments: str, given: str = "", status: int = 0) -> str:
    command = [str(HINDLOG), "--store", store, *arguments]
    ran = subprocess.run(command, input=given, capture_output=True, text=True, check=False)
    assert ran.returncode == status, (arguments, ran.stdout, ran.stderr)
    return ran.stdout.strip()


def contradict(referee: str, provider: str) -> None:
    record = hindlog("gateway", "record", "--action", "chat", "--peer", provider)
    ask = hindlog("gateway", "verdict", "ask", "--referee", referee, "--about", f"{provider}={record}")
    delivery = hindlog(referee, "verdict", "issue", "-", "--ruling", f"contradicted:{provider}", given=ask)
    hindlog("gateway", "verdict", "receive", "-", given=delivery)


def install(folder: Path) -> None:
    """Makes `folder` the working folder, and puts the script and the gateway's store there."""
    os.chdir(folder)
    os.environ["HINDLOG_STATE"] = f"{folder}/heads"
    shutil.copy(HOST, folder)
    settings = {"socket": f"{folder}/admin.sock", "backend": "providers", "state_file": f"{folder}/servers.state"}
    Path("haproxy_host.json").write_text(json.dumps(settings))
    hindlog("gateway", "init", "--name", "gateway")


def check_the_rule(providers: dict[str, int]) -> None:
    for referee in ("evals", "audit"):
        hindlog(referee, "init", "--name", referee)
        hindlog("gateway", "peer", "add", referee, hindlog(referee, "key"))
    hindlog("gateway", "rule", "set", "--after", "2")

    with haproxy(providers) as port:
        assert reached(port) == PROVIDERS
        hindlog("gateway", "host", "set", f"exec:{HOST.name}")
        contradict("evals", "provider-b")
        assert reached(port) == PROVIDERS
        contradict("audit", "provider-b")
        assert reached(port) == PROVIDERS - {"provider-b"}

    with haproxy(providers) as port:
        assert reached(port) == PROVIDERS - {"provider-b"}, "a block outlasts a restart"
        hindlog("gateway", "unblock", "provider-b")
        hindlog("gateway", "rule", "run")
        assert reached(port) == PROVIDERS

        hindlog("gateway", "block", "provider-a state maint; show info", status=1)
        hindlog("gateway", "--now", "2100-01-01T00:00:00Z", "block", "provider-c", "--days", "1")
        assert reached(port) == PROVIDERS - {"provider-c"}
        hindlog("gateway", "--now", "2100-01-02T00:00:00Z", "rule", "run")
        assert reached(port) == PROVIDERS

    choices = json.loads(hindlog("gateway", "--json", "list", "--type", "local_routing_choice"))["records"]
    assert [choice["action_id"].split("/")[2] for choice in choices] == ["block", "unblock", "block"]
    hindlog("gateway", "verify")


def check_lifted_maintenance_stays_lifted(providers: dict[str, int]) -> None:
    with haproxy(providers):
        hindlog("gateway", "host", "set", f"exec:{HOST.name}")
        admin("set server providers/provider-a state maint")
        hindlog("gateway", "block", "provider-b")
        admin("set server providers/provider-a state ready")
    with haproxy(providers) as port:
        assert reached(port) == PROVIDERS - {"provider-b"}, "the operator's own maintenance came back"
        admin("set server providers/provider-b state ready")
        hindlog("gateway", "rule", "run")
    with haproxy(providers) as port:
        assert reached(port) == PROVIDERS, "a block that the operator lifted came back"


def check_new_addresses_apply(providers: dict[str, int]) -> None:
    with haproxy(providers):
        hindlog("gateway", "host", "set", f"exec:{HOST.name}")
        hindlog("gateway", "block", "provider-b")
    assert "127.0.0.1" not in Path("servers.state").read_text(), "a host name would keep its old address"
    moved = {name: start_provider(f"moved {name}") for name in providers}
    with haproxy(moved) as port:
        assert reached(port) == {"moved provider-a", "moved provider-c"}
        hindlog("gateway", "unblock", "provider-b")
        assert reached(port) == {f"moved {name}" for name in PROVIDERS}


def check_a_drain_outlasts_a_block(providers: dict[str, int]) -> None:
    with haproxy(providers):
        hindlog("gateway", "host", "set", f"exec:{HOST.name}")
        admin("set server providers/provider-a state drain")
        hindlog("gateway", "block", "provider-a", "--days", "1")
        hindlog("gateway", "block", "provider-a")
        assert not is_draining("provider-a")
        hindlog("gateway", "unblock", "provider-a")
        assert is_draining("provider-a")

        admin("set server providers/provider-a state ready")
        hindlog("gateway", "block", "provider-a")
        hindlog("gateway", "unblock", "provider-a")
        assert not is_draining("provider-a")


CHECKS = [
    check_the_rule,
    check_lifted_maintenance_stays_lifted,
    check_new_addresses_apply,
    check_a_drain_outlasts_a_block,
]

if __name__ == "__main__":
    ports = {name: start_provider(name) for name in sorted(PROVIDERS)}
    for check in CHECKS:
        with tempfile.TemporaryDirectory() as scratch:
            install(Path(scratch))
            check(ports)
    print("HAProxy stopped routing to the blocked provider, resumed, and kept its operator's changes")
