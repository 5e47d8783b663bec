"""Times the Python package beside `capsule-emit`, and the cost of the LiteLLM handler. See docs/performance.md."""

import asyncio
import json
import os
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

# Neither library may reach its public hosts.
os.environ |= {"CAPSULE_WITNESS": "off", "CAPSULE_ANCHOR": "off", "LITELLM_LOCAL_MODEL_COST_MAP": "True"}
os.environ |= {"LITELLM_TELEMETRY_DISABLED": "True"}
for variable in ("CAPSULE_WITNESS_URL", "AAC_ANCHOR_URL"):
    os.environ.pop(variable, None)

import capsule_emit
import hindlog
import litellm
from hindlog.litellm import Handler
from opentelemetry.sdk.trace import TracerProvider

ROUNDS = 10
CALLS = 1000
REQUESTS = 300
QUESTION = [{"role": "user", "content": "What is the weather in Trondheim? " * 10}]
ANSWER = [{"role": "assistant", "content": "It rains. " * 30}]


def seconds_each(call: Callable[[], object], finish: Callable[[], object] = lambda: None) -> float:
    start = time.perf_counter()
    for _ in range(CALLS):
        call()
    finish()
    return (time.perf_counter() - start) / CALLS


def through_spans(log: hindlog.Log, attributes: dict[str, str]) -> Callable[[], float]:
    """The time includes the SDK's own work on each span, and ends when the last span is durable."""
    provider = TracerProvider()
    provider.add_span_processor(log.span_processor)
    tracer = provider.get_tracer("bench")
    return lambda: seconds_each(lambda: tracer.start_span("call", attributes=attributes).end(), log.flush)


def compare_sealing(folder: Path) -> None:
    logs = [hindlog.open(folder / name) for name in ("records", "models", "tools")]
    given, returned = json.dumps(QUESTION), json.dumps(ANSWER)
    model = {"gen_ai.operation.name": "chat", "gen_ai.input.messages": given, "gen_ai.output.messages": returned}
    tool = {"gen_ai.operation.name": "execute_tool", "tool_arguments": given, "tool_response": returned}
    payload = {"input": QUESTION, "output": ANSWER}
    sides = {
        "capsule_emit.seal": lambda: seconds_each(
            lambda: capsule_emit.seal(payload, action="chat", ledger=folder / "peer")
        ),
        "log.record": lambda: seconds_each(lambda: logs[0].record("chat", input=QUESTION, output=ANSWER)),
        "a model's span, as one record": through_spans(logs[1], model),
        "a tool's span, as a record and two HALO events": through_spans(logs[2], tool),
    }
    rounds = [{name: side() for name, side in sides.items()} for _ in range(ROUNDS)]
    for log in logs:
        if len(log.records(type="action", limit=2 * ROUNDS * CALLS)) != ROUNDS * CALLS:
            raise SystemExit("some calls were not sealed")
    for name in sides:
        ratios = [times["capsule_emit.seal"] / times[name] for times in rounds]
        median = statistics.median(times[name] for times in rounds)
        print(
            f"{name}: {median * 1e6:.0f} µs, {statistics.median(ratios):.1f}x ({min(ratios):.1f} to {max(ratios):.1f})"
        )


async def time_requests(router: Any, handler: Handler | None) -> tuple[float, float]:
    """Returns a request's median latency, and its processor time in all threads until it is sealed."""
    litellm.logging_callback_manager._reset_all_callbacks()  # type: ignore[no-untyped-call]
    litellm.callbacks = [handler] if handler else []
    latencies = []
    processor_start = time.process_time()
    for _ in range(REQUESTS):
        start = time.perf_counter()
        await router.acompletion("chat", QUESTION, user="acme")
        latencies.append(time.perf_counter() - start)
        # LiteLLM reports a request in tasks of its own.
        await asyncio.sleep(0.002)
    await asyncio.sleep(0.1)
    if handler:
        handler.flush()
    return statistics.median(latencies), (time.process_time() - processor_start) / REQUESTS


async def measure_handler(folder: Path) -> None:
    parameters = {"model": "openai/gpt-4o", "api_key": "unused", "mock_response": ANSWER[0]["content"]}
    deployments = [{"model_name": "chat", "model_info": {"id": name}, "litellm_params": parameters} for name in "abc"]
    router = litellm.router.Router(model_list=deployments)
    log = hindlog.open(folder / "gateway")
    log.block("c")
    handler = Handler(log, router)
    rounds = [(await time_requests(router, None), await time_requests(router, handler)) for _ in range(ROUNDS)]
    if len(log.records(type="action", limit=2 * ROUNDS * REQUESTS)) != ROUNDS * REQUESTS:
        raise SystemExit("some requests were not sealed")
    for index, name in enumerate(["latency", "processor time"]):
        without = statistics.median(bare[index] for bare, _ in rounds)
        added = statistics.median(handled[index] - bare[index] for bare, handled in rounds)
        print(f"a LiteLLM request's {name}: {without * 1e6:.0f} µs, and the handler adds {added * 1e6:.0f} µs")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["HINDLOG_STATE"] = f"{scratch}/state"
        compare_sealing(Path(scratch))
        asyncio.run(measure_handler(Path(scratch)))
