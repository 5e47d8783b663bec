"""Builds the wheel with maturin, and puts the `hindlog` command in it.

maturin builds either an extension module or a program. A Python entry point could call the command through the module,
but each hook would then wait for an interpreter to start. So the wheel holds the real program.

`HINDLOG_PROFILE=dev` gives a wheel that is quick to build and slow to run.
"""

import json
import os
import shutil
import subprocess
from pathlib import Path
from typing import Any

import maturin

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
DATA = HERE / "wheel-data"


def build_wheel(
    wheel_directory: str, config_settings: dict[str, Any] | None = None, metadata_directory: str | None = None
) -> str:
    profile = os.environ.get("HINDLOG_PROFILE", "release")
    # The module and the command then share what they both compile.
    os.environ.setdefault("CARGO_TARGET_DIR", str(ROOT / "target"))
    arguments = [*maturin.get_maturin_pep517_args(config_settings), "--profile", profile]
    (DATA / "scripts").mkdir(parents=True, exist_ok=True)
    try:
        shutil.copy(build_command(profile), DATA / "scripts")
        return str(maturin.build_wheel(wheel_directory, {"maturin.build-args": arguments}, metadata_directory))
    finally:
        shutil.rmtree(DATA)


def build_command(profile: str) -> str:
    """Returns the path of the program."""
    cargo = ["cargo", "build", "--locked", "--package=hindlog-cli", "--message-format=json-render-diagnostics"]
    built = subprocess.run([*cargo, "--profile", profile], cwd=ROOT, stdout=subprocess.PIPE, check=True)
    messages = map(json.loads, built.stdout.splitlines())
    return next(str(message["executable"]) for message in messages if message.get("executable"))
