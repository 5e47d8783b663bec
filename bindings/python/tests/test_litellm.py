"""What the example leaves out: retries, broken streams, other APIs, a store in place of a server, and a hung server."""

import asyncio
import contextlib
import json
import socket
import time

import hindlog
import litellm
import openai
import pytest
from hindlog.litellm import Handler
from mocks import Provider
from services import Gateway, Hindlog, wait_until

QUESTION = [{"role": "user", "content": "6 x 7"}]


class Down(Provider):
    def reply(self, request):
        return 500, "application/json", '{"error": {"message": "down"}}'


class BreaksOff(Provider):
    """Sends a stream's first chunk, and then an error."""

    def reply(self, request):
        status, media_type, text = super().reply(request)
        return status, media_type, text.split("\n\n")[0] + '\n\ndata: {"error": {"message": "overloaded"}}\n\n'


class Stalls(Provider):
    """Sends a stream's first chunk, and then nothing for a while."""

    def send(self, output, text):
        first, rest = text.split("\n\n", 1)
        output.write(f"{first}\n\n".encode())
        time.sleep(3)
        with contextlib.suppress(OSError):
            output.write(rest.encode())


def deployment(group, name, provider):
    parameters = {"model": "hosted_vllm/small", "api_base": provider.url, "api_key": "unused", "max_retries": 0}
    return {"model_name": group, "model_info": {"id": name}, "litellm_params": parameters}


@pytest.fixture(scope="module")
def proxy(tmp_path_factory):
    folder = tmp_path_factory.mktemp("proxy")
    node = Hindlog(folder)
    node.run("block", "SHUNNED")
    good, down, breaks = Provider(1000), Down(1000), BreaksOff(1000)
    groups = {"good": good, "shunned": good, "down": down, "flaky": down, "breaks": breaks, "worse": down}
    groups["stalls"] = Stalls(1000)
    config = {
        "model_list": [deployment(f"{name}-group", name, provider) for name, provider in groups.items()],
        "litellm_settings": {"callbacks": ["hindlog.litellm.handler"]},
        "router_settings": {
            "num_retries": 1,
            "fallbacks": [{"flaky-group": ["good-group"]}, {"worse-group": ["breaks-group"]}],
            "disable_cooldowns": True,
        },
        "general_settings": {"master_key": "os.environ/GATEWAY_KEY"},
    }
    (folder / "config.yaml").write_text(json.dumps(config))
    gateway = Gateway(folder, {"HINDLOG_STORE": node.environment["HINDLOG_STORE"]})
    try:
        gateway.start(folder / "config.yaml", workers=1)
        yield gateway, node
    finally:
        gateway.stop()


def chat(model, stream=False, padding=0):
    def ask(client, headers):
        messages = [{"role": "system", "content": "x" * padding}, *QUESTION] if padding else QUESTION
        reply = client.chat.completions.create(
            model=model, messages=messages, user="acme", stream=stream, extra_headers=headers
        )
        return list(reply)

    return ask


def anthropic(model):
    body = {"model": model, "messages": QUESTION, "max_tokens": 9}
    return lambda client, headers: client.post("/v1/messages", body=body, cast_to=object, options={"headers": headers})


CASES = {
    "blocked-before-the-start": (chat("shunned-group"), [(None, "failed")]),
    "blocked-and-named": (chat("shunned"), [(None, "failed")]),
    "unknown-model": (chat("nothing"), [(None, "failed")]),
    "retried": (chat("down-group"), [("down", "failed")] * 2),
    "fallen-back": (chat("flaky-group"), [("flaky", "failed")] * 2 + [("good", "ok")]),
    "streamed-fallback": (chat("flaky-group", stream=True), [("flaky", "failed")] * 2 + [("good", "ok")]),
    "broken-stream": (chat("breaks-group", stream=True), [("breaks", "failed")]),
    "broken-fallback": (chat("worse-group", stream=True), [("worse", "failed")] * 2 + [("breaks", "failed")]),
    "blocked-and-named-on-another-api": (anthropic("shunned"), [(None, "failed")]),
    "too-long": (chat("good-group", padding=17 << 20), [("good", "ok")]),
    "another-api": (anthropic("good-group"), [("good", "ok")]),
    "another-api-retried": (anthropic("down-group"), [("down", "failed")] * 2),
}


@pytest.mark.parametrize("case", CASES)
def test_each_attempt_is_sealed_once(proxy, case):
    gateway, node = proxy
    ask, expected = CASES[case]

    def sealed(request):
        return json.loads(node.run("--json", "list", "--label", f"request={request}"))["records"]

    try:
        ask(gateway.client, {"x-litellm-call-id": case})
        has_failed = False
    except openai.APIError:
        has_failed = True
    assert has_failed == (expected[-1][1] == "failed")
    # Attempts are sealed in order, so once a later request is there, so is any surplus record of this one.
    chat("good-group")(gateway.client, {"x-litellm-call-id": f"after-{case}"})
    wait_until("the later request is sealed", lambda: sealed(f"after-{case}"))
    assert [(record["peer"], record["status"]) for record in sealed(case)] == expected
    if "api" not in case:
        assert {record["labels"].get("customer") for record in sealed(case)} == {"acme"}


@pytest.mark.parametrize("models", ["good-group,down-group", "down-group,good-group"])
def test_attempts_that_run_at_once_are_each_sealed_as_they_ended(proxy, models):
    gateway, node = proxy

    def sealed(request):
        return json.loads(node.run("--json", "list", "--label", f"request={request}"))["records"]

    for request, model in [(models, models), (f"after-{models}", "good-group")]:
        options = {"headers": {"x-litellm-call-id": request}}
        gateway.client.post(
            "/chat/completions", body={"model": model, "messages": QUESTION}, cast_to=str, options=options
        )
    wait_until("the later request is sealed", lambda: sealed(f"after-{models}"))
    outcomes = sorted((record["peer"], record["status"]) for record in sealed(models))
    assert outcomes == [("down", "failed"), ("down", "failed"), ("good", "ok")]


def test_a_stream_that_the_client_leaves_is_sealed(proxy):
    gateway, node = proxy
    with gateway.client.chat.completions.create(model="stalls-group", messages=QUESTION, stream=True) as stream:
        next(stream)

    def sealed():
        records = json.loads(node.run("--json", "list", "--type", "action"))["records"]
        return [record for record in records if record["peer"] == "stalls"]

    wait_until("the stream is sealed", sealed, 30)
    assert len(sealed()) == 1


def test_a_router_answers_while_hindlog_hangs_and_seals_once_it_is_back(node, monkeypatch):
    router = litellm.Router(model_list=[deployment("chat", "good", Provider(1000))])
    log = hindlog.connect(node.url, node.token("test", "all"), timeout=600)
    # This socket takes connections and never answers, until closing it resets them.
    with socket.create_server(("127.0.0.1", node.port)):
        handler = Handler(log, router)
        monkeypatch.setattr(litellm, "callbacks", [handler])

        async def ask():
            replies = [await router.acompletion("chat", QUESTION) for _ in range(5)]
            await asyncio.to_thread(wait_until, "LiteLLM has reported", lambda: handler._outbox.waiting == 5)
            return [reply.choices[0].message.content for reply in replies]

        assert asyncio.run(ask()) == ["42"] * 5
    node.start()
    assert handler.flush()
    assert (len(log.records(peer="good")), handler.lost) == (5, 0)
    wait_until("the pool is declared", lambda: "good" in node.run("pool", "list"))
