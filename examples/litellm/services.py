"""Starts and stops the two real services, `hindlog serve` and the LiteLLM proxy, on loopback."""

import json
import os
import secrets
import socket
import subprocess
import sysconfig
import time
import urllib.request
from collections.abc import Callable
from pathlib import Path

import openai

PROGRAMS = Path(sysconfig.get_path("scripts"))
# LiteLLM would otherwise fetch these files from the internet.
LOCAL_FILES = ["MODEL_COST_MAP", "ANTHROPIC_BETA_HEADERS", "AUTOROUTER_PRESETS", "BLOG_POSTS", "POLICY_TEMPLATES"]
LITELLM_OFFLINE = {"LITELLM_TELEMETRY_DISABLED": "True"} | {f"LITELLM_LOCAL_{name}": "True" for name in LOCAL_FILES}


def wait_until(what: str, holds: Callable[[], object], seconds: float = 180) -> None:
    deadline = time.monotonic() + seconds
    while not holds():
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting until {what}")
        time.sleep(0.1)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


class Service:
    """A program with a clean environment, whose output goes to a file in `folder`."""

    def __init__(self, name: str, folder: Path) -> None:
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.output = folder / f"{name}.log"
        self.environment = {"PATH": os.environ["PATH"], "HOME": str(folder), "HINDLOG_STATE": str(folder / "state")}
        self.process: subprocess.Popen[bytes] | None = None

    def launch(self, program: str, *arguments: str, health: str) -> None:
        with self.output.open("ab") as output:
            command = [str(PROGRAMS / program), *arguments]
            process = self.process = subprocess.Popen(command, env=self.environment, stdout=output, stderr=output)

        def answers() -> bool:
            if process.poll() is not None:
                raise RuntimeError(f"{program} ended:\n{self.output.read_text()}")
            try:
                urllib.request.build_opener(urllib.request.ProxyHandler({})).open(self.url + health, timeout=5).close()
            except OSError:
                return False
            return True

        wait_until(f"{program} answers", answers)

    def stop(self) -> None:
        if self.process:
            self.process.terminate()
            self.process.wait()


class Hindlog(Service):
    def __init__(self, folder: Path) -> None:
        super().__init__("hindlog", folder)
        self.environment["HINDLOG_STORE"] = str(folder / "store")
        self.run("init")

    def run(self, *arguments: str) -> str:
        """Runs the command on this service's store, and returns what it printed."""
        return subprocess.check_output([str(PROGRAMS / "hindlog"), *arguments], env=self.environment, text=True)

    def token(self, name: str, scope: str) -> str:
        return str(json.loads(self.run("--json", "token", "create", name, "--scope", scope))["token"])

    def start(self, *flags: str) -> None:
        addresses = ["--listen", "127.0.0.1:0", "--api", f"127.0.0.1:{self.port}"]
        self.launch("hindlog", "serve", *addresses, *flags, health="/openapi.json")


class Gateway(Service):
    def __init__(self, folder: Path, variables: dict[str, str]) -> None:
        super().__init__("litellm", folder)
        key = f"sk-{secrets.token_hex(16)}"
        self.environment |= {"GATEWAY_KEY": key, **LITELLM_OFFLINE, **variables}
        self.client = openai.OpenAI(
            base_url=self.url, api_key=key, max_retries=0, http_client=openai.DefaultHttpxClient(trust_env=False)
        )

    def start(self, config: Path, workers: int) -> None:
        flags = ["--config", str(config), "--host", "127.0.0.1", "--port", str(self.port)]
        self.launch("litellm", *flags, "--num_workers", str(workers), health="/health/liveliness")
        wait_until("every worker is up", lambda: self.output.read_text().count("startup complete") >= workers)
