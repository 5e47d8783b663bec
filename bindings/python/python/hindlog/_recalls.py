"""Works out which recalled memories a later model call was really given."""

import json
from collections import deque
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

MOST_TRACES = 1000
MOST_RECALLS_PER_TRACE = 100
SHORTEST_MARK = 4
"""Shorter text would turn up in a prompt by chance."""
LONGEST_MARK = 200
MODEL_INPUT = ("llm.input_messages.", "gen_ai.input.messages", "gen_ai.prompt")


class Recall(NamedTuple):
    id: str
    time: int
    marks: list[str]
    """Texts, any of which shows that a model's input holds what was recalled."""


class Recalls:
    """The recalls of the newest traces. Each step is one operation on a dictionary, so threads need no lock."""

    def __init__(self) -> None:
        self._by_trace: dict[int, deque[Recall]] = {}

    def add(self, trace: int, recall_id: str, time: int, value: object, tool_call: str | None) -> None:
        """Notes a recall of `value`, which is made of JSON's types. `tool_call` is the id of the call that made it."""
        # A memory's shorter texts are often tags, such as "user", that any prompt holds.
        text = max(_texts(value), key=len, default="")[:LONGEST_MARK]
        marks = [text, json.dumps(text)[1:-1], json.dumps(text, ensure_ascii=False)[1:-1]]
        marks = [*(marks if len(text) >= SHORTEST_MARK else []), *([tool_call] if tool_call else [])]
        self._by_trace.setdefault(trace, deque(maxlen=MOST_RECALLS_PER_TRACE)).append(Recall(recall_id, time, marks))
        if len(self._by_trace) > MOST_TRACES:
            self.forget(list(self._by_trace)[0])  # noqa: RUF015 - Another thread could invalidate an iterator.

    def given_to(self, trace: int, start: int, attributes: Mapping[str, Any]) -> list[str]:
        """Returns the ids of the earlier recalls of this trace that show in a span's messages to a model."""
        recalls = [recall for recall in list(self._by_trace.get(trace, ())) if recall.time <= start]
        if not recalls:
            return []
        messages = "\n".join(str(value) for name, value in attributes.items() if name.startswith(MODEL_INPUT))
        return [recall.id for recall in recalls if any(mark in messages for mark in recall.marks)]

    def forget(self, trace: int) -> None:
        self._by_trace.pop(trace, None)


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value.strip()
    elif isinstance(value, (dict, list)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
