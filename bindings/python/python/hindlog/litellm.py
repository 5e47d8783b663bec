"""Closes the loop in LiteLLM: seals each attempt, and stops routing to a blocked deployment.

Name `hindlog.litellm.handler` under `callbacks`, and set the environment as for `hindlog.from_environment`.
"""

import asyncio
import sys
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from typing import Any

import httpx
import litellm
from litellm.integrations.custom_logger import CustomLogger

from . import _attempts, from_environment
from ._attempts import LATEST, PARALLEL, Attempt
from ._json import Json
from ._log import Log
from ._outbox import Outbox, Rejected
from ._routing import Routing
from .errors import Unavailable

PROXY = "litellm.proxy.proxy_server"

_proxied: ContextVar[Json] = ContextVar("hindlog_proxied")
"""The details of the request that the proxy is serving. The proxy removes them before it calls a failure hook."""
_of_task: ContextVar[Attempt] = ContextVar("hindlog_attempt")
"""The latest attempt of this task, in a request whose attempts run at once."""


class Handler(CustomLogger):
    """Works in the proxy, and with the asynchronous calls of a `litellm.Router`, which is then given as `router`."""

    def __init__(self, log: Log, router: Any = None) -> None:
        super().__init__()
        self._log = log
        self._router = router
        self._outbox = Outbox("attempts", self._send)
        self._routing = Routing(log, self._model_groups)
        self._flush_when_proxy_stops()

    @property
    def lost(self) -> int:
        """The number of attempts that this process has given up on sealing."""
        return self._outbox.lost

    def flush(self, timeout: float = 30) -> bool:
        """Waits until the attempts that have been reported are durable, and returns False if the time runs out."""
        return self._outbox.flush(timeout)

    async def async_filter_deployments(self, model: str, healthy_deployments: list[Any], *_: Any, **__: Any) -> Any:
        return [deployment for deployment in healthy_deployments if not self._routing.is_blocked(_id(deployment))]

    async def async_pre_call_check(self, deployment: Json, parent_otel_span: Any = None) -> None:
        """LiteLLM skips the filter when a client names a deployment. It does not cool one down after a 403."""
        if self._routing.is_blocked(_id(deployment)):
            raise litellm.exceptions.PermissionDeniedError(
                f"the deployment {_id(deployment)} is blocked",
                llm_provider="hindlog",
                model=deployment["model_name"],
                response=httpx.Response(403, request=httpx.Request("POST", "/")),
            )

    async def async_pre_call_hook(self, user_api_key_dict: Any, cache: Any, data: Json, call_type: Any) -> None:
        details = _details(data)
        details[PARALLEL] = "," in str(data.get("model"))
        _proxied.set(details)

    async def async_post_call_failure_hook(
        self, request_data: Json, original_exception: Exception, *_: Any, **__: Any
    ) -> None:
        """This is the only report of a stream that breaks off after an earlier attempt has failed.

        Outside the chat API, it is also the only report of a request that named a blocked deployment.
        """
        details = _proxied.get({})
        if details and LATEST not in details:
            refused = Attempt.of(request_data | {"model_info": None}, details.get("call_type") or "request")
            details.update({LATEST: refused, PARALLEL: False})
        self._seal_if_open(details, original_exception)

    async def async_pre_call_deployment_hook(self, kwargs: Json, call_type: Any) -> None:
        details = _details(kwargs)
        attempt = Attempt.of(kwargs, getattr(call_type, "value", "request"))
        previous = _latest(details)
        if previous and previous.is_open:
            # LiteLLM serves one API through another by calling itself, which is still one attempt.
            if previous.call_type != attempt.call_type:
                return
            # A stream broke, and LiteLLM went on to a fallback before it reported that.
            self._seal(lambda: previous.failure(details, None))
        details[LATEST] = attempt
        if details.get(PARALLEL) and (task := asyncio.current_task()):
            # Parallel attempts overwrite each other's logging object, so each is sealed from its own task's result.
            _of_task.set(attempt)
            task.add_done_callback(lambda ended: self._seal_as_ended(attempt, details, ended))

    async def async_post_call_failure_deployment_hook(
        self, request_data: Mapping[str, Any], exception: Exception, call_type: Any, fallback_depth: int | None = None
    ) -> None:
        self._seal_if_open(_details(request_data), exception)

    async def async_log_failure_event(self, kwargs: Json, response_obj: Any, start_time: Any, end_time: Any) -> None:
        if LATEST in kwargs:
            if not kwargs.get(PARALLEL):
                self._seal_if_open(kwargs, kwargs.get("exception"))
        else:
            # Setting the member stops `async_post_call_failure_hook` from sealing this request again.
            kwargs[LATEST] = None
            # The request was refused before any deployment was called, so no peer is to blame.
            self._seal(lambda: _attempts.reported(kwargs) | {"model_id": None, "api_base": None})

    async def async_log_success_event(self, kwargs: Json, response_obj: Any, start_time: Any, end_time: Any) -> None:
        if kwargs.get(PARALLEL):
            return
        if attempt := kwargs.get(LATEST):
            attempt.is_open = False
        self._seal(lambda: _attempts.reported(kwargs))

    def _seal_as_ended(self, attempt: Attempt, details: Json, task: "asyncio.Task[object]") -> None:
        if not attempt.is_open:
            return
        result = asyncio.CancelledError() if task.cancelled() else task.exception() or task.result()
        if isinstance(result, BaseException):
            self._seal(lambda: attempt.failure(details, result))
        else:
            self._seal(lambda: attempt.success(details, result))

    def _seal_if_open(self, details: Json, error: BaseException | None) -> None:
        attempt = _latest(details)
        if attempt and attempt.is_open:
            self._seal(lambda: attempt.failure(details, error))

    def _seal(self, describe: Callable[[], Json]) -> None:
        try:
            self._outbox.put(_attempts.line(describe()))
        except Exception as error:  # noqa: BLE001 - Nothing here may fail a client's request.
            self._outbox.lose(1, repr(error))

    def _send(self, batch: list[bytes]) -> Rejected:
        results = self._log._backend.send("records", b"\n".join(batch))["results"]
        failures = [result for result in results if "error" in result]
        if any(failure.get("retry") for failure in failures):
            raise Unavailable("the store failed in the middle of a batch")
        return Rejected(len(failures), failures[0]["error"]) if failures else Rejected()

    def _model_groups(self) -> dict[str, list[str]]:
        router = self._router or getattr(sys.modules.get(PROXY), "llm_router", None)
        groups: dict[str, set[str]] = {}
        for deployment in list(router.model_list) if router else []:
            groups.setdefault(deployment["model_name"], set()).add(_id(deployment))
        return {name: sorted(deployments) for name, deployments in groups.items()}

    def _flush_when_proxy_stops(self) -> None:
        """After SIGTERM, uvicorn ends the process with that signal, so Python never waits for the outbox."""
        proxy: Any = sys.modules.get(PROXY)
        stop = getattr(proxy, "proxy_shutdown_event", None)
        if stop is None:
            return

        async def flush_and_stop(*args: Any, **kwargs: Any) -> None:
            await asyncio.to_thread(self._outbox.finish)
            await stop(*args, **kwargs)

        proxy.proxy_shutdown_event = flush_and_stop


def _id(deployment: Json) -> str:
    return str((deployment.get("model_info") or {}).get("id", ""))


def _latest(details: Json) -> Attempt | None:
    return _of_task.get(None) if details.get(PARALLEL) else details.get(LATEST)


def _details(request: Mapping[str, Any]) -> Json:
    """Returns the dictionary that all of a request's attempts share, and that the logging events get."""
    return getattr(request.get("litellm_logging_obj"), "model_call_details", {})


def __getattr__(name: str) -> Handler:
    """Makes `handler` on first use, so that importing `Handler` needs no environment."""
    if name != "handler":
        raise AttributeError(name)
    handler = globals()["handler"] = Handler(from_environment())
    return handler
