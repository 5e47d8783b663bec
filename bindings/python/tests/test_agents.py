"""The three real frameworks, against a model that follows a script."""

import json
import subprocess
import sys
import uuid
from pathlib import Path

import hindlog
import pytest
from mocks import Mock

WEATHER = [("get_weather", {"city": "Atlantis"}), ("get_weather", {"city": "Trondheim"}), "It rains."]
REFUSAL = 400


class Model(Mock):
    """Each step of the script is a tool call, an answer or a status."""

    def __init__(self, script):
        super().__init__()
        self.script = script

    def reply(self, request):
        step = self.script[len(self.received) - 1]
        if step == REFUSAL:
            return step, "application/json", '{"error": {"message": "refused"}}'
        message = {"role": "assistant", "content": step}
        if isinstance(step, tuple):
            function = {"name": step[0], "arguments": json.dumps(step[1])}
            call = {"id": f"call_{uuid.uuid4().hex}", "type": "function", "function": function}
            message = {"role": "assistant", "content": None, "tool_calls": [call]}
        choice = {"index": 0, "message": message, "finish_reason": "stop" if message["content"] else "tool_calls"}
        reply = {"id": uuid.uuid4().hex, "object": "chat.completion", "created": 1, "model": "small"}
        return 200, "application/json", json.dumps(reply | {"choices": [choice]})


def run(program, script, *sessions):
    command = [sys.executable, Path(__file__).with_name("programs.py"), program, Model(script).url, *sessions]
    ended = subprocess.run(command, capture_output=True, text=True, check=False)
    assert ended.returncode == (1 if REFUSAL in script else 0), ended.stderr
    assert "hindlog" not in ended.stderr, ended.stderr
    return hindlog.open()


@pytest.mark.parametrize("program", ["langgraph_with_memory_tools", "openai_agents", "pydantic_ai"])
def test_each_call_is_sealed_with_its_output_and_a_failure_as_failed(node, program):
    node.run("config", "set", "telemetry_payloads", "on")
    log = run(program, [*WEATHER, REFUSAL], "tuesday", "monday")
    actions = log.records(type="action", agent="helper")
    assert [(action["action"], action["status"], action["session"]) for action in actions] == [
        ("chat", "ok", "tuesday"),
        ("get_weather", "failed", "tuesday"),
        ("chat", "ok", "tuesday"),
        ("get_weather", "ok", "tuesday"),
        ("chat", "ok", "tuesday"),
        ("chat", "failed", "monday"),
    ]
    outputs = [json.dumps(log.show(action["id"])["private"].get("agent_output")) for action in actions]
    assert "rain" in outputs[3] and "It rains." in outputs[4]
    assert "watch_store" in log.halo("helper").next_step
    assert log.verify()


def test_langgraph_reaches_l2_through_its_memory_tools(node):
    monday = [("save_memory", {"key": "home", "text": "Trondheim"}), "Noted."]
    log = run("langgraph_with_memory_tools", [*monday, ("load_memory", {"key": "home"}), *WEATHER], "monday", "tuesday")
    assert log.halo("helper").level == 2
    assert "trigger='self'" in log.halo("helper").next_step
    assert "Trondheim" not in json.dumps([log.show(record["id"]) for record in log.records()])


@pytest.mark.parametrize(
    ("program", "level"), [("langgraph_with_memory_in_a_node", 2), ("langgraph_that_ignores_its_memory", 1)]
)
def test_a_recall_guides_only_a_model_that_is_given_it(node, program, level):
    assert run(program, ["Noted.", "It rains."], "monday", "tuesday").halo("helper").level == level
