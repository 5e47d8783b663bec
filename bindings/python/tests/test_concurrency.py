"""Threads, tasks, forks and the end of a program."""

import asyncio
import multiprocessing
import os
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import hindlog
import pytest
from hindlog import _outbox
from opentelemetry.sdk.trace import TracerProvider

FORK = multiprocessing.get_context("fork")


def tracer_of(log):
    provider = TracerProvider(shutdown_on_exit=False)
    provider.add_span_processor(log.span_processor)
    return provider.get_tracer("test")


def model_call(tracer, **attributes):
    tracer.start_span("chat", attributes={"gen_ai.operation.name": "chat", **attributes}).end()


def in_children(work, number=3):
    children = [FORK.Process(target=work) for _ in range(number)]
    for child in children:
        child.start()
    for child in children:
        child.join(120)
        child.kill()
    assert [child.exitcode for child in children] == [0] * number


def test_threads_share_a_log(log):
    with ThreadPoolExecutor(8) as threads:
        records = list(threads.map(lambda number: log.record("chat", input=number), range(200)))
    assert sorted(record.seq for record in records) == list(range(1, 201))


def test_a_write_that_waits_does_not_hold_the_gil(node, tmp_path):
    log = hindlog.open()
    hold = "import sqlite3, sys; c = sqlite3.connect(sys.argv[1]); c.execute('BEGIN IMMEDIATE'); print(flush=True); input()"
    command = [sys.executable, "-c", hold, tmp_path / "store" / "log.sqlite"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        # Only Python code can end the wait, and it runs only if `record` has let go of the GIL.
        release = threading.Timer(0.3, holder.communicate, [b"\n"])
        release.start()
        assert log.record("chat").seq == 1
        release.join()


def test_each_task_has_its_own_session(log):
    async def converse(session):
        with log.session(session, agent="helper"):
            async with log.call("tool", labels={"of": session}):
                await asyncio.sleep(0)

    async def main():
        await asyncio.gather(*(converse(f"s{number}") for number in range(10)))

    asyncio.run(main())
    actions = log.records(type="action")
    assert len(actions) == 10 and all(action["session"] == action["labels"]["of"] for action in actions)


def test_workers_that_start_together_make_one_store(node, tmp_path):
    in_children(lambda: hindlog.open(tmp_path / "new" / "store").record("chat"), 6)
    assert len(hindlog.open(tmp_path / "new" / "store").records()) == 6


def test_forked_workers_seal_while_their_parent_does(log, node):
    tracer = tracer_of(log)
    assert hindlog.open().verify().ok
    done = threading.Event()

    def keep_writing():
        while not done.is_set():
            log.record("parent")

    def work():
        log.record("child")
        assert hindlog.open().verify().ok
        model_call(tracer)

    writer = threading.Thread(target=keep_writing)
    writer.start()
    try:
        model_call(tracer)
        in_children(work)
    finally:
        done.set()
        writer.join()
    assert log.flush()
    assert (len(log.records(action="child")), len(log.records(action="chat"))) == (3, 4)
    assert hindlog.open().verify()


def test_a_child_that_outlives_its_parent_loses_nothing(node):
    daemon = """
import os, hindlog
log = hindlog.open()
log.record("parent")
alive, parent_end = os.pipe()
ready, child_end = os.pipe()
if os.fork() == 0:
    os.close(parent_end)
    log.record("child")
    os.write(child_end, b".")
    os.read(alive, 1)
    log.record("orphan")
    os._exit(0)
os.read(ready, 1)
log.close()
"""
    subprocess.run([sys.executable, "-c", daemon], check=True, stdout=subprocess.PIPE)
    assert [record["action"] for record in hindlog.open().records()] == ["parent", "child", "orphan"]


def test_spans_wait_for_a_server_that_is_down_in_a_bounded_queue(node, monkeypatch, caplog):
    monkeypatch.setattr(_outbox, "MOST_WAITING_BYTES", 20_000)
    log = hindlog.connect(node.url, node.token("test", "all"))
    tracer = tracer_of(log)
    for _ in range(100):
        model_call(tracer)
    assert not log.flush(0.1)
    node.start()
    assert log.flush()
    lost = log.span_processor.lost
    assert 0 < lost < 100 and len(log.records()) == 100 - lost
    log.span_processor.shutdown()
    assert f"left {lost} spans unsealed" in caplog.text


@pytest.mark.parametrize("is_down", [False, True])
def test_a_program_that_ends_seals_its_spans_or_says_how_many_it_could_not(node, is_down):
    program = """
import hindlog
from opentelemetry import trace
hindlog.from_environment().instrument()
for _ in range(3):
    trace.get_tracer("test").start_span("chat", attributes={"gen_ai.operation.name": "chat"}).end()
"""
    server = {"HINDLOG_URL": node.url, "HINDLOG_TOKEN": "unused"} if is_down else {}
    ended = subprocess.run([sys.executable, "-c", program], env=os.environ | server, capture_output=True, check=True)
    assert len(hindlog.open().records()) == (0 if is_down else 3)
    assert (b"left 3 spans unsealed" in ended.stderr) == is_down


@pytest.mark.parametrize("ending", ["a daemon thread goes on", "the server hangs", "a pool kills its workers"])
def test_a_program_ends_whatever_is_still_going_on(node, ending):
    program = """
import multiprocessing, sys, threading, time, hindlog
from opentelemetry import trace
hindlog.open().instrument() if sys.argv[1] != "the server hangs" else hindlog.connect(sys.argv[2], "t", timeout=600).instrument()
def call(_):
    trace.get_tracer("test").start_span("chat", attributes={"gen_ai.operation.name": "chat"}).end()
def call_for_ever():
    while True:
        call(0)
        time.sleep(0.001)
if sys.argv[1] == "a pool kills its workers":
    with multiprocessing.get_context("fork").Pool(2) as pool:
        pool.map(call, range(20))
else:
    list(map(call, range(20)))
if sys.argv[1] == "a daemon thread goes on":
    threading.Thread(target=call_for_ever, daemon=True).start()
"""
    with socket.create_server(("127.0.0.1", node.port)):
        command = [sys.executable, "-c", program, ending, node.url]
        ended = subprocess.run(command, capture_output=True, check=True, timeout=120)
    if ending == "the server hangs":
        assert b"left 20 spans unsealed" in ended.stderr
    else:
        assert len(hindlog.open().records()) >= 20
