"""Turns on a framework's OpenTelemetry instrumentation, and connects it to a span processor."""

import functools
import weakref
from collections.abc import Callable, Iterable
from typing import Any, Literal

from opentelemetry import trace
from opentelemetry.sdk.trace import SpanLimits, SpanProcessor, TracerProvider, sampling

from .errors import InvalidInput, Refused

Framework = Literal["langgraph", "openai-agents", "pydantic-ai"]

_attached: weakref.WeakKeyDictionary[TracerProvider, set[SpanProcessor]] = weakref.WeakKeyDictionary()


def instrument(processor: SpanProcessor, frameworks: Iterable[Framework]) -> None:
    for provider in [_provider_of(framework) for framework in frameworks] or [_global_provider()]:
        if isinstance(provider.get_tracer("hindlog"), trace.NoOpTracer):
            raise Refused("OTEL_SDK_DISABLED turns every span off, so no call could be sealed")
        if processor not in _attached.setdefault(provider, set()):
            _attached[provider].add(processor)
            provider.add_span_processor(processor)


@functools.cache
def _provider_of(framework: Framework) -> TracerProvider:
    """Instruments the framework unless the program has done so, and returns the provider that gets its spans.

    A provider of our own keeps prompts away from the program's other exporters, and its sampler away from our spans.
    """
    if framework not in SETUPS:
        raise InvalidInput(f"{framework!r} is not one of {', '.join(SETUPS)}")
    provider = _new_provider()
    try:
        if SETUPS[framework](provider):
            return provider
    except ImportError as error:
        raise ImportError(f"{error}; install hindlog[{framework}]") from error
    if not isinstance(trace.get_tracer_provider(), TracerProvider):
        raise Refused(f"{framework} is already instrumented; add `log.span_processor` to its tracer provider")
    return _global_provider()


def _global_provider() -> TracerProvider:
    if isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider):
        trace.set_tracer_provider(_new_provider())
    provider = trace.get_tracer_provider()
    if not hasattr(provider, "add_span_processor"):
        raise Refused("the global tracer provider takes no span processor")
    return provider  # type: ignore[return-value]


def _new_provider() -> TracerProvider:
    # By default a span keeps 128 attributes, which a long conversation exceeds.
    unlimited = SpanLimits.UNSET
    limits = SpanLimits(max_span_attributes=unlimited, max_span_attribute_length=unlimited)
    return TracerProvider(sampler=sampling.ALWAYS_ON, span_limits=limits)


def _langgraph(provider: TracerProvider) -> bool:
    from openinference.instrumentation.langchain import LangChainInstrumentor

    return _openinference(LangChainInstrumentor(), tracer_provider=provider)


def _openai_agents(provider: TracerProvider) -> bool:
    from openinference.instrumentation.openai_agents import OpenAIAgentsInstrumentor

    # By default this would remove the program's other trace processors.
    return _openinference(OpenAIAgentsInstrumentor(), tracer_provider=provider, exclusive_processor=False)


def _openinference(instrumentor: Any, **options: object) -> bool:
    if instrumentor.is_instrumented_by_opentelemetry:
        return False
    instrumentor.instrument(raise_exception_on_conflict=True, **options)
    return True


def _pydantic_ai(provider: TracerProvider) -> bool:
    from pydantic_ai import Agent, InstrumentationSettings

    # There is no public way to ask this, and replacing the program's own settings would end its tracing.
    if getattr(Agent, "_instrument_default", False):
        return False
    Agent.instrument_all(InstrumentationSettings(tracer_provider=provider))
    return True


# Each returns False, and changes nothing, if the program has instrumented the framework itself.
SETUPS: dict[Framework, Callable[[TracerProvider], bool]] = {
    "langgraph": _langgraph,
    "openai-agents": _openai_agents,
    "pydantic-ai": _pydantic_ai,
}
