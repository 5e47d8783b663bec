"""The methods of `Log`, on a store and through a server."""

import dataclasses
import datetime
import enum
import json
import re
from pathlib import Path

import hindlog
import pydantic
import pytest


def payloads(log, record):
    private = log.show(record)["private"]
    return [private[name].get("value", "not kept") for name in ("agent_input", "agent_output")]


def test_the_loop_closes_and_is_undone(log, node):
    node.run("rule", "set", "--after", "1")
    odd = "a/b?c=d&e #é"
    log.set_pool("team/chat", [odd, "b"])
    record = log.record("chat", peer=odd, model="m", input="6 x 7", output=41, labels={"request": "r&1"}, keep=True)
    log.verdict(record, "contradicted", note="6 x 7 is not 41")
    assert log.route([odd, "b"]) == ["b"]
    assert list(log.blocks()) == [odd]
    assert log.why(odd)["blocked"] and "6 x 7 is not 41" in json.dumps(log.why(odd))
    assert log.counts(odd) == json.loads(node.run("--json", "counts", odd))
    assert [found["id"] for found in log.records(labels={"request": "r&1"})] == [record.id]
    log.unblock(odd, reason="mended & tested")
    log.block("b", duration="30m")
    assert log.route([odd, "b"]) == [odd]
    assert log.blocks()["b"]["until"] is not None


def test_a_key_makes_a_retry_safe_and_payloads_are_not_kept_unless_asked(log):
    first = log.record("chat", input="secret", output=None, once="k")
    again = log.record("chat", input="secret", output=None, once="k")
    assert (again.id, again.repeated) == (first.id, True)
    assert payloads(log, first) == ["not kept", "not kept"]
    assert log.record("chat").id != log.record("chat").id


def test_pythons_values_are_payloads(log):
    class Colour(enum.Enum):
        RED = "red"

    class Model(pydantic.BaseModel):
        score: float
        raw: bytes
        password: pydantic.SecretStr

    @dataclasses.dataclass
    class Point:
        model: Model
        day: datetime.date

    point = Point(Model(score=float("nan"), raw=b"\xff", password="hunter2"), datetime.date(2026, 1, 2))
    others = {(1, 2): {"b", "a"}, Colour.RED: [Colour.RED, float("-inf"), "cut \ud83d", 0.5, 2**70]}
    given, returned = payloads(log, log.record("chat", input=point, output=others, keep=True))
    assert given == {
        "model": {"score": "NaN", "raw": "/w==", "password": "SecretStr('**********')"},
        "day": "2026-01-02",
    }
    assert returned == {"[1,2]": ["a", "b"], "red": ["red", "-Infinity", "cut \ufffd", "0.5", str(2**70)]}


def test_a_value_whose_methods_fail_is_sealed_as_its_class(log):
    class Detached(Exception):
        def __repr__(self):
            raise RuntimeError

        __str__ = __repr__

    with pytest.raises(Detached), log.call("query", input=Detached(), keep=True) as call:
        raise Detached
    given, returned = payloads(log, call.record)
    assert given.endswith("Detached>") and returned == {"error": "Detached", "message": given}


def test_bad_input_is_refused_and_seals_nothing(log):
    circle = []
    circle.append(circle)
    for attempt in [
        lambda: log.record(""),
        lambda: log.record("chat", status="fine"),
        lambda: log.record("chat", input=circle),
        lambda: log.verdict("0" * 64, "pass"),
        lambda: log.records(pear="a"),
        lambda: log.records(peer=""),
        lambda: log.records(labels={"customer": None}),
        lambda: log.unblock("nobody"),
        lambda: log.block("a", duration="soon"),
        lambda: log.event("act", "acted", trigger="self", uses=["e9"]),
    ]:
        with pytest.raises(hindlog.InvalidInput):
            attempt()
    assert log.records() == []


def test_a_call_is_sealed_as_it_ended(log):
    arguments = {"city": "Oslo"}
    with log.session("tuesday", agent="helper"):
        with log.call("get_weather", input=arguments, keep=True) as call:
            arguments.clear()
            call.output = "rain"
        with pytest.raises(KeyError), log.call("get_weather", input={}, keep=True) as failed:
            raise KeyError("city")
    assert payloads(log, call.record) == [{"city": "Oslo"}, "rain"]
    assert payloads(log, failed.record)[1]["error"] == "KeyError"
    actions = log.records(type="action", agent="helper", session="tuesday")
    assert [action["status"] for action in actions] == ["ok", "failed"]
    assert (call.act, call.outcome, log.halo("helper").details["events"]) == ("e1", "e2", 4)


def test_the_next_step_is_a_call_that_works(log):
    with log.session("monday", agent="helper"), log.call("greet"):
        pass
    for _ in range(12):
        if step := log.halo("helper").next_step:
            eval(step.splitlines()[-1].strip())
    assert (log.halo().level, log.halo().next_step) == (5, None)


def test_a_call_can_use_a_memory_by_its_key(log):
    with log.session("monday", agent="helper"):
        log.event("remember", "The user lives in Oslo", key="home")
    with log.session("tuesday", agent="helper"), log.call("get_weather", uses=["home"]):
        pass
    assert log.halo("helper").level == 2


def test_a_store_is_verified_and_shared(node, tmp_path):
    log = hindlog.open()
    shared = log.record("chat", peer="a", input="shown", output="hidden", keep=True)
    log.record("chat", peer="b")
    assert log.verify()
    file = tmp_path / "bundle.json"
    log.share(file, [shared], reveal=["input"])
    assert "shown" in file.read_text() and "hidden" not in file.read_text()
    key = node.run("key").strip()
    assert hindlog.verify(file, key=key)
    assert hindlog.verify(file).ok and not hindlog.verify(file)
    file.write_text(file.read_text().replace("shown", "other"))
    assert not hindlog.verify(file, key=key).ok
    log.share(tmp_path / "page.html", peer="b")
    assert hindlog.verify(tmp_path / "page.html", key=key)
    unkept = log.record("chat", input=[0.5, "supplied"])
    log.share(
        tmp_path / "later.json", unkept, reveal="input", payloads=[{"record": unkept.id, "input": [0.5, "supplied"]}]
    )
    assert "supplied" in (tmp_path / "later.json").read_text() and hindlog.verify(tmp_path / "later.json", key=key)
    before = log.records()
    for name, selection in [("store/key.pem", {}), ("new", {"pear": "a"}), ("new", {"peer": None}), ("no/new", {})]:
        with pytest.raises(hindlog.InvalidInput):
            log.share(tmp_path / name, action="chat", **selection)
    assert log.records() == before and not (tmp_path / "new").exists()
    assert hindlog.open().verify()


def test_a_server_refuses_what_the_token_does_not_allow(node):
    node.start()
    pod = hindlog.connect(node.url, node.token("pod", "record,route"))
    record = pod.record("chat", peer="a")
    for attempt in [lambda: pod.show(record), pod.verify, lambda: hindlog.connect(node.url, "wrong").route(["a"])]:
        with pytest.raises(hindlog.Refused):
            attempt()
    node.stop()
    with pytest.raises(hindlog.Unavailable):
        pod.record("chat")


def test_a_token_is_never_sent_in_clear_or_quoted():
    with pytest.raises(hindlog.InvalidInput, match="in clear"):
        hindlog.connect("http://hindlog.invalid", "token")
    with pytest.raises(hindlog.InvalidInput) as refusal:
        hindlog.connect("http://127.0.0.1:1", "sec\nret")
    assert "sec" not in str(refusal.value)


def test_the_wheel_has_the_whole_command(node, tmp_path):
    assert hindlog.__version__ in node.run("--version")
    assert "VERIFIED" in node.run("tour", str(tmp_path / "tour"))


def test_the_manuals_first_example_runs(node, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    manual = (Path(__file__).resolve().parents[3] / "docs" / "python.md").read_text()
    node.run("rule", "set", "--after", "1")
    names = {}
    exec(re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1], names)  # noqa: S102
    assert names["log"].route(["a", "b"]) == ["b"]
