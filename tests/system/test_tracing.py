import asyncio
import subprocess
import sys

import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from memtrove import AsyncMemoryStore
from memtrove.errors import InvalidInput
from memtrove.system import tracing


@pytest.fixture
def spans(monkeypatch):
    """The global provider can be set only once, and would outlast the test."""
    exporter, provider = InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    monkeypatch.setattr(trace, "get_tracer", provider.get_tracer)
    tracing._tracer.cache_clear()
    yield exporter.get_finished_spans
    tracing._tracer.cache_clear()


def test_spans_hold_counts_and_no_text(store, spans):
    user = store.for_user("walnut")
    user.add("walnut cake")
    user.add_many([{"content": "walnut bread"}, {"content": ""}])
    user.add_messages([("user", "walnut?")], thread="walnut")
    page, context = user.search("walnut", limit=2), user.context("walnut")
    with pytest.raises(InvalidInput, match="walnut"):
        user.search("walnut", mode="walnut")
    counts = [{k.removeprefix("memtrove."): v for k, v in s.attributes.items()} for s in spans()]
    assert list(zip((span.name for span in spans()), counts, strict=True)) == [
        ("memtrove.add", {"memories": 1}),
        ("memtrove.add_many", {"memories": 1, "refused": 1}),
        ("memtrove.add_messages", {"messages": 1, "facts": 0}),
        ("memtrove.search", {"hits": 2, "tokens": page.est_tokens}),
        ("memtrove.context", {"memories": len(context.memories), "tokens": context.est_tokens}),
        ("memtrove.search", {"error.type": "InvalidInput"}),
    ]
    assert not spans()[-1].status.is_ok
    assert not any("walnut" in span.to_json() for span in spans())


def test_an_asynchronous_call_is_a_child_of_the_callers_span(store, spans):
    async def request():
        with trace.get_tracer("app").start_as_current_span("request"):
            await AsyncMemoryStore(store).search("tea")

    asyncio.run(request())
    child, parent = spans()
    assert child.parent.span_id == parent.context.span_id


def test_a_program_that_uses_no_provider_imports_none():
    program = """
import sys, memtrove
with memtrove.MemoryStore.open("memory://", embedder=None) as store:
    store.add_messages([("user", "tea")], thread="t")
    store.context("tea")
print(*sys.modules)
"""
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert "memtrove.store" in loaded
    assert not {"opentelemetry", "openai", "ollama", "anthropic", "pydantic_ai"} & {*loaded}
    assert not {"memtrove.embedders.services", "memtrove.conversations.deferring"} & {*loaded}
