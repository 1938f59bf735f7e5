"""OpenTelemetry spans that hold counts, and no text, name or error message."""

import functools
import sys
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


def traced(**counts: Callable[[Any], int]) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """Give each call a span, with each of *counts* taken from its result."""

    def decorate(method: Callable[P, T]) -> Callable[P, T]:
        @functools.wraps(method)
        def call(*args: P.args, **kwargs: P.kwargs) -> T:
            # A program that collects spans has imported this. No other should pay for the import.
            trace: Any = sys.modules.get("opentelemetry.trace")
            if not hasattr(trace, "get_tracer"):
                return method(*args, **kwargs)
            with _tracer(trace).start_as_current_span(
                f"memtrove.{method.__name__}", record_exception=False, set_status_on_exception=False
            ) as span:
                try:
                    result = method(*args, **kwargs)
                except Exception as error:
                    span.set_attribute("error.type", type(error).__name__)
                    span.set_status(trace.StatusCode.ERROR)
                    raise
                span.set_attributes({f"memtrove.{name}": of(result) for name, of in counts.items()})
                return result

        return call

    return decorate


@functools.cache
def _tracer(trace: Any) -> Any:
    """It follows a provider that is set later."""
    return trace.get_tracer("memtrove")
