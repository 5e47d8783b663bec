"""The whole loop through the real LiteLLM proxy: a provider goes bad, is judged, is blocked, and is restored.

Each step checks what it claims, and the script exits 1 if a claim does not hold.
"""

import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import hindlog
import openai
from mocks import Mock, Provider
from services import Gateway, Hindlog, wait_until

ROUND = 30
MOST_ROUNDS = 20


class Answer(NamedTuple):
    request: str
    deployment: str
    is_right: bool


class Customer:
    """Asks the gateway for products through the `openai` client, and streams every other answer."""

    def __init__(self, client: openai.OpenAI) -> None:
        self.client = client
        self.answers: list[Answer] = []

    def ask(self, model: str = "chat") -> Answer:
        number = len(self.answers)
        response = self.client.chat.completions.with_raw_response.create(
            model=model,
            messages=[{"role": "user", "content": f"{number} x 7"}],
            user="acme",
            stream=number % 2 == 1,
            # A new connection may reach either worker.
            extra_headers={"Connection": "close"},
        )
        reply = response.parse()
        if isinstance(reply, openai.Stream):
            text = "".join(choice.delta.content or "" for chunk in reply for choice in chunk.choices)
        else:
            text = reply.choices[0].message.content or ""
        headers = response.headers
        self.answers.append(
            Answer(headers["x-litellm-call-id"], headers["x-litellm-model-id"], text == str(number * 7))
        )
        return self.answers[-1]

    def ask_many(self, number: int = ROUND) -> list[Answer]:
        return [self.ask() for _ in range(number)]


def check(claim: str, holds: object) -> None:
    if not holds:
        raise SystemExit(f"  not so: {claim}")
    print(f"  {claim}", flush=True)


def judge(log: hindlog.Log, answers: list[Answer]) -> None:
    """Stands for an evaluation job, which knows each request only by the id that the gateway gave it."""
    wait_until_sealed(log, answers)
    for answer in answers:
        note = None if answer.is_right else "that is not the product"
        log.verdict(None, "pass" if answer.is_right else "fail", request=answer.request, note=note)


def wait_until_sealed(log: hindlog.Log, answers: list[Answer]) -> None:
    wanted = {answer.request for answer in answers}
    wait_until("each answer is sealed", lambda: wanted <= {request for request, _ in sealed(log)})


def sealed(log: hindlog.Log) -> Counter[tuple[str, str]]:
    records = log.records(status="ok", labels={"customer": "acme"}, limit=10_000)
    return Counter((record["labels"]["request"], record["peer"]) for record in records)


def is_refused(customer: Customer, deployment: str) -> bool:
    try:
        customer.ask(deployment)
    except openai.PermissionDeniedError:
        return True
    return False


def demonstrate(folder: Path, stack: ExitStack) -> None:
    providers = {name: Provider(wrong_every=25) for name in ("alpha", "beta", "gamma")}
    webhook = Mock()

    print("Starting hindlog, and LiteLLM with two workers", flush=True)
    server = Hindlog(folder)
    server.run("rule", "set", "--after", "4", "--of-last", "20")
    server.run("config", "set", "telemetry_payloads", "on")
    stack.callback(server.stop)
    server.start("--webhook", webhook.url)
    log = hindlog.connect(server.url, server.token("operator", "all"))
    variables = {f"{name.upper()}_URL": provider.url for name, provider in providers.items()}
    variables |= {"HINDLOG_URL": server.url, "HINDLOG_TOKEN": server.token("gateway", "record,route")}
    gateway = Gateway(folder, variables)
    stack.callback(gateway.stop)
    gateway.start(Path(__file__).with_name("config.yaml"), workers=2)
    wait_until("the pool is declared", lambda: "gamma" in server.run("pool", "list"))
    customer = Customer(gateway.client)

    print("Each provider is wrong once in 25 answers, and alpha has two thirds of the traffic")
    while len(providers["alpha"].received) < 100:
        judge(log, customer.ask_many())
    mistakes = sum(answer.deployment == "alpha" and not answer.is_right for answer in customer.answers)
    check(f"alpha has been wrong {mistakes} times, and nobody is blocked", mistakes >= 4 and not log.blocks())

    print("gamma goes bad")
    providers["gamma"].wrong_every = 2
    for _ in range(MOST_ROUNDS):
        judge(log, customer.ask_many())
        if log.blocks():
            break
    check("gamma is blocked, and no other provider", list(log.blocks()) == ["gamma"])
    wait_until("the webhook fires", lambda: webhook.received)
    check("the webhook was told", (webhook.received[0]["event"], webhook.received[0]["peer"]) == ("block", "gamma"))
    why = server.run("why", "gamma")
    print(f"\n$ hindlog why gamma\n{why}")
    check("`why` gives the verdicts, with the questions", "not the product" in why and " x 7" in why)
    time.sleep(1)
    served = len(providers["gamma"].received)
    customer.ask_many()
    check("a client that names gamma is refused", is_refused(customer, "gamma"))
    check("gamma gets no more requests", len(providers["gamma"].received) == served)

    print("hindlog stops, and starts again")
    server.stop()
    meanwhile = customer.ask_many()
    check(
        f"{len(meanwhile)} requests were answered meanwhile, none by gamma", len(providers["gamma"].received) == served
    )
    server.start("--webhook", webhook.url)

    print("gamma is mended, and the operator undoes the block")
    providers["gamma"].wrong_every = 25
    log.unblock("gamma", reason="they rolled back")
    wait_until("gamma is routed to", lambda: customer.ask().deployment == "gamma")
    wait_until("the webhook fires", lambda: any(alert["event"] == "unblock" for alert in webhook.received))
    print("  gamma serves again, and the webhook was told")

    print("The gateway stops")
    gateway.stop()
    expected = Counter((answer.request, answer.deployment) for answer in customer.answers)
    check(f"each of the {len(customer.answers)} answers is sealed once, with its provider", sealed(log) == expected)
    refusals = log.records(status="failed")
    check("the refused request is sealed once, with no provider", [record["peer"] for record in refusals] == [None])
    check("the log verifies", server.run("verify").startswith("VERIFIED"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as services:
        demonstrate(Path(scratch), services)
