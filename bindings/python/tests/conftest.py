"""The tests use the installed wheel, and the example's mocks and services."""

import os
import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).resolve().parents[3] / "examples" / "litellm"))

import hindlog
from services import LITELLM_OFFLINE, Hindlog

for name in list(os.environ):
    if name.upper().startswith(("HINDLOG_", "OTEL_", "OPENAI_", "LANGSMITH_", "LANGCHAIN_", "HTTP_PROXY", "ALL_PROXY")):
        del os.environ[name]
os.environ.update(LITELLM_OFFLINE)


@pytest.fixture
def node(tmp_path, monkeypatch):
    """A new store, with its command. Its server is not started."""
    node = Hindlog(tmp_path)
    for name in ("HINDLOG_STATE", "HINDLOG_STORE"):
        monkeypatch.setenv(name, node.environment[name])
    yield node
    node.stop()


@pytest.fixture(params=["open", "connect"])
def log(request, node):
    if request.param == "open":
        return hindlog.open()
    node.start()
    return hindlog.connect(node.url, node.token("test", "all"))
