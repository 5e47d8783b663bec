"""Drives `hindlog serve --api` with real clients: OpenTelemetry's exporter, Prometheus's parsers, and TLS."""

import contextlib
import http.client
import json
import os
import re
import ssl
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

from jsonschema import Draft202012Validator
from openapi_spec_validator import validate
from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as otlp
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor, SpanExportResult
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.trace import StatusCode
from prometheus_client.parser import text_string_to_metric_families

HINDLOG = os.path.abspath(sys.argv[1])
MANUAL = (Path(__file__).resolve().parent.parent / "docs/service.md").read_text()


def hindlog(*arguments):
    return json.loads(subprocess.run([HINDLOG, "--json", *arguments], check=True, stdout=subprocess.PIPE).stdout)


class Service:
    def __init__(self, token, *flags):
        command = [HINDLOG, "--json", "serve", "--listen", "127.0.0.1:0", "--api", "127.0.0.1:0", *flags]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        started = json.loads(self.process.stdout.readline())
        self.url, self.address, self.token = started["api_url"], started["api_address"], token

    def close(self):
        self.process.kill()
        self.process.wait()

    def send(self, method, path, body=None, media_type="application/json", connection=None):
        connection = connection or http.client.HTTPConnection(self.address, timeout=60)
        body = body if body is None or isinstance(body, bytes) else json.dumps(body)
        connection.request(method, path, body, {"Authorization": f"Bearer {self.token}", "Content-Type": media_type})
        response = connection.getresponse()
        return response.status, response.read()


def finished_spans():
    memory = InMemorySpanExporter()
    provider = TracerProvider(resource=Resource.create({"service.name": "helper"}))
    provider.add_span_processor(SimpleSpanProcessor(memory))
    tracer = provider.get_tracer("test")
    asks = [{"role": "assistant", "parts": [{"type": "tool_call", "id": "c1", "name": "get_weather"}]}]
    chat = {
        "gen_ai.operation.name": "chat",
        "gen_ai.request.model": "small",
        "gen_ai.request.temperature": float("nan"),
        "gen_ai.output.messages": json.dumps(asks),
        "server.address": "provider.example",
        "server.port": 8443,
    }
    tool = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "get_weather", "gen_ai.tool.call.id": "c1"}
    run = {"gen_ai.operation.name": "invoke_agent", "gen_ai.conversation.id": "monday"}
    with tracer.start_as_current_span("invoke_agent", attributes=run):
        tracer.start_span("chat small", attributes=chat).end()
        with tracer.start_as_current_span("execute_tool", attributes=tool) as span:
            span.set_status(StatusCode.ERROR)
    return memory.get_finished_spans()


def check_exporter(service):
    spans = finished_spans()
    headers = {"Authorization": f"Bearer {service.token}"}
    for compression in [Compression.Gzip, Compression.NoCompression]:
        exporter = OTLPSpanExporter(f"{service.url}/v1/traces", headers=headers, compression=compression)
        assert exporter.export(spans) == SpanExportResult.SUCCESS
    records = hindlog("list", "--label", f"trace={spans[0].context.trace_id:032x}")["records"]
    assert [(r["action"], r["peer"], r["status"], r["session"]) for r in records] == [
        ("chat", "provider.example:8443", "ok", "monday"),
        ("get_weather", None, "failed", "monday"),
    ], records
    assert [event["uses"] for event in hindlog("halo", "list")["events"]] == [[], ["e1"], []]

    request = otlp.ExportTraceServiceRequest()
    without_ids = request.resource_spans.add().scope_spans.add().spans.add()
    without_ids.attributes.add(key="gen_ai.operation.name").value.string_value = "chat"
    status, body = service.send("POST", "/v1/traces", request.SerializeToString(), "application/x-protobuf")
    partial = otlp.ExportTraceServiceResponse.FromString(body).partial_success
    assert (status, partial.rejected_spans) == (200, 1) and "trace id" in partial.error_message


def check_replies_against_openapi(service):
    document = json.loads(service.send("GET", "/openapi.json")[1])
    validate(document)
    unseen = {(method, path) for path, methods in document["paths"].items() for method in methods}

    def conform(value, content):
        schema = {"components": document["components"], **content["application/json"].get("schema", {})}
        Draft202012Validator(schema).validate(value)

    def call(expected, method, path, body=None, **names):
        status, reply = service.send(method.upper(), path.format(**names), body)
        assert status == expected, (path, status, reply)
        path, _, query = path.partition("?")
        unseen.discard((method, path))
        operation = document["paths"][path][method]
        assert set(re.findall(r"(\w+)=", query)) <= {parameter["name"] for parameter in operation["parameters"]}
        if body is not None and status == 200:
            conform(body, operation["requestBody"]["content"])
        described = operation["responses"][str(status) if status < 400 else "default"]
        if "content" not in described:
            return None
        conform(json.loads(reply), described["content"])
        return json.loads(reply)

    odd_peer = 'b "quoted" \\ größe'
    action = {"action": "chat", "peer": "a", "status": "ok", "output": 41, "keep": True, "labels": {"request": "r1"}}
    record = call(200, "post", "/v1/records", action)["results"][0]["id"]
    call(207, "post", "/v1/records", [{"action": "chat", "peer": odd_peer, "labels": {"request": "r2"}, "x": 1}, {}])
    call(207, "post", "/v1/events", [{"kind": "remember", "summary": "a fact", "key": "k", "agent": "helper"}, {}])
    call(200, "post", "/v1/traces", {})
    call(400, "post", "/v1/traces", {"resourceSpans": 1})
    call(200, "put", "/v1/pools/{name}", {"peers": ["a", odd_peer]}, name="chat")
    verdict = call(200, "post", "/v1/verdicts", {"record": record, "ruling": "fail", "note": "wrong"})["results"][0]
    call(207, "post", "/v1/verdicts", [{"request": "r2", "ruling": "fail"}, {"request": "none", "ruling": "pass"}])
    call(200, "get", "/v1/route?peer=a&peer=b")
    block = call(200, "get", "/v1/blocks")["blocks"]["a"]["record"]
    for shown in [record, verdict["id"], block]:
        call(200, "get", "/v1/records/{id}", id=shown)
    call(404, "get", "/v1/records/{id}", id="0" * 64)
    for path in ["/v1/records", "/v1/records?label=request%3Dr1&limit=5", "/v1/counts", "/v1/counts?no_ids=true"]:
        call(200, "get", path)
    for path in ["/v1/halo/report?agent=helper", "/v1/status", "/metrics", "/openapi.json"]:
        call(200, "get", path)
    call(200, "get", "/v1/why/{peer}", peer="a")
    check_metrics(service, odd_peer)
    call(200, "delete", "/v1/blocks/{peer}?reason=mended", peer="a")
    call(200, "post", "/v1/blocks", {"peer": "c", "for": "30m", "reason": "slow"})
    while service.send("GET", "/health")[0] != 200:
        time.sleep(0.1)
    call(200, "get", "/health")
    assert not unseen, unseen


def check_metrics(service, held_back):
    # The status and the counts are read again at most every few moments.
    time.sleep(2)
    page = service.send("GET", "/metrics")[1].decode()
    families = list(text_string_to_metric_families(page))
    values = {(s.name, *sorted(s.labels.values())): s.value for family in families for s in family.samples}
    assert values["hindlog_verdicts", held_back, "contradicted"] == 1
    assert values["hindlog_blocks",] == values["hindlog_rule_held_back", "chat"] == 1
    assert values["hindlog_ingest_errors_total", "/v1/verdicts"] == 1
    assert values["hindlog_disk_bytes",] > 0 and values["hindlog_checkpoint_age_seconds",] >= 0
    subprocess.run(["promtool", "check", "metrics"], input=page.encode(), check=True)

    rules = next(block for block in re.findall(r"```yaml\n(.*?)```", MANUAL, re.DOTALL) if block.startswith("groups:"))
    Path("rules.yml").write_text(rules)
    subprocess.run(["promtool", "check", "rules", "rules.yml"], check=True, stdout=subprocess.DEVNULL)
    # This store has no witness, so that metric has no series.
    served = {name for name, *_ in values} | {"hindlog_witness_backlog"}
    assert set(re.findall(r"hindlog_[a-z_]+", rules)) <= served


def check_tls(token):
    def issue():
        names = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
        new_key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", "key.pem"]
        subprocess.run(
            ["openssl", "req", "-x509", *new_key, *names, "-out", "cert.pem"], check=True, capture_output=True
        )

    issue()
    with contextlib.closing(Service(token, "--tls-cert", "cert.pem", "--tls-key", "key.pem")) as service:
        assert service.url.startswith("https://")
        for _ in range(2):
            trusting = http.client.HTTPSConnection(
                service.address, context=ssl.create_default_context(cafile="cert.pem")
            )
            assert service.send("GET", "/v1/route?peer=z", connection=trusting) == (200, b'{"peers":["z"]}')
            issue()


def check_kills_lose_nothing(token):
    acknowledged, in_doubt = {}, []

    def client(service, name):
        connection = http.client.HTTPConnection(service.address, timeout=60)
        for number in range(1_000_000):
            batch = [{"action": "load", "once": f"{name} {number} {item}"} for item in range(1 + number % 7)]
            try:
                status, reply = service.send("POST", "/v1/records", batch, connection=connection)
            except (OSError, http.client.HTTPException):
                return in_doubt.extend(batch)
            assert status == 200, reply
            for action, result in zip(batch, json.loads(reply)["results"], strict=True):
                acknowledged[action["once"]] = result["id"]

    for life in range(5):
        with contextlib.closing(Service(token)) as service:
            clients = [threading.Thread(target=client, args=(service, f"{life} {number}")) for number in range(16)]
            enough = len(acknowledged) + 400
            for thread in clients:
                thread.start()
            while len(acknowledged) < enough:
                assert all(thread.is_alive() for thread in clients)
                time.sleep(0.01)
        for thread in clients:
            thread.join()
    with contextlib.closing(Service(token)) as service:
        retried = json.loads(service.send("POST", "/v1/records", in_doubt)[1])["results"]
    held = [record["id"] for record in hindlog("list", "--all", "--action", "load")["records"]]
    assert sorted(held) == sorted([*acknowledged.values(), *(result["id"] for result in retried)])
    hindlog("checkpoint")
    hindlog("verify")


with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
    path = os.environ["PATH"]
    os.environ.clear()
    os.environ.update(PATH=path, HINDLOG_STORE="store", HINDLOG_STATE="state")
    hindlog("init")
    hindlog("rule", "set", "--after", "1")
    everything = hindlog("token", "create", "test", "--scope", "all")["token"]
    with contextlib.closing(Service(everything)) as running:
        check_exporter(running)
        check_replies_against_openapi(running)
    check_tls(everything)
    check_kills_lose_nothing(everything)
print("the API works with the OpenTelemetry exporter, Prometheus and TLS, and five kills lost nothing")
