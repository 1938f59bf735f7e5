"""MemtroveMiddleware, in real LangChain agents with a fake model."""

import asyncio
import itertools
import subprocess
import sys
from dataclasses import dataclass

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import SummarizationMiddleware
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, SystemMessage
from langgraph.checkpoint.memory import InMemorySaver

from memtrove import AsyncMemoryStore, Limits
from memtrove.errors import InvalidInput
from memtrove.integrations.langchain import MemtroveMiddleware
from memtrove.integrations.tools import memory_tools

ADA = {"user_id": "ada"}


class Model(GenericFakeChatModel):
    """Gives its answers, then "Noted.", and keeps what it was sent."""

    calls: list = []  # noqa: RUF012 (pydantic copies it)

    @classmethod
    def saying(cls, *answers):
        return cls(messages=itertools.chain(answers, itertools.repeat("Noted.")))

    def bind_tools(self, tools, **options):
        return self

    def _generate(self, messages, *args, **options):
        self.calls.append(messages)
        return super()._generate(messages, *args, **options)

    def system(self, call=-1):
        return "".join(each.text for each in self.calls[call] if each.type == "system")


@pytest.fixture
def store(open_store):
    return open_store("memory://")


@pytest.fixture
def model():
    return Model.saying()


@pytest.fixture(params=["sync", "async"])
def say(request):
    def say(agent, text, context=ADA, **configurable):
        arguments = {"messages": [("user", text)]}, {"configurable": configurable}
        if request.param == "sync":
            return agent.invoke(*arguments, context=context)["messages"]
        return asyncio.run(agent.ainvoke(*arguments, context=context))["messages"]

    return say


def recorded(store, user="ada", **filters):
    memories = store.for_user(user).list(types="message", order="oldest", **filters)
    return [(memory.author, memory.content) for memory in memories]


def test_a_later_conversation_recalls_an_earlier_one_of_the_same_user(store, model, say):
    agent = create_agent(model, system_prompt="Be brief.", middleware=[MemtroveMiddleware(store)])
    say(agent, "My router is a Fritzbox")
    assert model.system() == "Be brief."
    messages = say(agent, "Which router is it?")
    assert model.system().startswith("Be brief.\n\n")
    assert "Fritzbox" in model.system()
    assert [each.text for each in messages] == ["Which router is it?", "Noted."]
    say(agent, "Which router is it?", {"user_id": "bob"})
    assert model.system() == "Be brief."
    assert not list(store.list())


def test_each_turn_of_a_thread_is_recorded_once_and_not_sent_twice(store, model, say):
    memory = MemtroveMiddleware(AsyncMemoryStore(store))
    agent = create_agent(model, middleware=[memory], checkpointer=InMemorySaver())
    said = ["My router is a Fritzbox", "yes", "yes", "Which router is it?"]
    for text in said:
        say(agent, text, thread_id="t1")
    assert model.system() == ""
    turns = [(("user", text), ("assistant", "Noted.")) for text in said]
    assert recorded(store, thread="t1") == list(itertools.chain(*turns))


def test_a_model_that_lacks_the_start_of_its_thread_gets_it_from_memory(store, model, say):
    agent = create_agent(model, middleware=[MemtroveMiddleware(store)])
    say(agent, "My router is a Fritzbox", thread_id="t1")
    say(agent, "Which router is it?", thread_id="t1")
    assert "Fritzbox" in model.system()


def test_a_summary_is_not_recorded_as_the_users_words(store, model):
    summaries = SummarizationMiddleware(
        Model.saying(), trigger=("messages", 3), keep=("messages", 1)
    )
    middleware = [summaries, MemtroveMiddleware(store)]
    agent = create_agent(model, middleware=middleware, checkpointer=InMemorySaver())
    said = ["My router is a Fritzbox", "Which router is it?"]
    for text in said:
        agent.invoke({"messages": [text]}, {"configurable": {"thread_id": 1}}, context=ADA)
    assert [text for author, text in recorded(store) if author == "user"] == said
    assert "Fritzbox" in model.system()


def test_tools_use_the_runs_user_and_their_traffic_is_not_recorded(store, say):
    write = {"name": "memory_write", "args": {"content": "Prefers green tea"}, "id": "1"}
    model, memory = Model.saying(AIMessage("", tool_calls=[write])), MemtroveMiddleware(store)
    agent = create_agent(model, memory_tools(memory.current_store), middleware=[memory])
    say(agent, "I prefer green tea")
    assert "Prefers green tea" in model.system()
    assert recorded(store) == [("user", "I prefer green tea"), ("assistant", "Noted.")]


def test_system_blocks_keep_their_marks(store, model, say):
    store.for_user("ada").add("Answer in Dutch", type="directive")
    block = {"type": "text", "text": "Be brief.", "cache_control": {"type": "ephemeral"}}
    middleware = [MemtroveMiddleware(store, record=False)]
    say(create_agent(model, system_prompt=SystemMessage([block]), middleware=middleware), "Hello")
    first, added = model.calls[0][0].content
    assert (first, "Answer in Dutch" in added["text"], recorded(store)) == (block, True, [])


@dataclass
class Account:
    user_id: int = 7
    email: str = "ada@example.org"


@pytest.mark.parametrize(
    ("options", "run", "user"),
    [
        ({}, {"context": Account()}, 7),
        ({}, {"context": None, "user_id": "ada"}, "ada"),
        ({"user": "email"}, {"context": Account()}, "ada@example.org"),
        ({"user": lambda account: account.email[:3]}, {"context": Account()}, "ada"),
    ],
)
def test_where_the_user_is_found(store, model, say, options, run, user):
    say(create_agent(model, middleware=[MemtroveMiddleware(store, **options)]), "Hello", **run)
    assert recorded(store, user)[0] == ("user", "Hello")


@pytest.mark.parametrize("context", [None, {}, {"user_id": None}, {"user_id": " "}])
def test_a_run_without_a_user_is_refused_before_the_model_is_called(store, model, say, context):
    with pytest.raises(InvalidInput, match="user"):
        say(create_agent(model, middleware=[MemtroveMiddleware(store)]), "Hello", context)
    assert (model.calls, list(store.list())) == ([], [])


def test_sharing_one_store_has_to_be_asked_for(store, model, say):
    with pytest.raises(InvalidInput, match="user must"):
        MemtroveMiddleware(store, user=None)
    say(create_agent(model, middleware=[MemtroveMiddleware(store, user=False)]), "Hello", None)
    assert len(list(store.list())) == 2


def test_a_message_that_cannot_be_stored_still_gets_its_answer(open_store, model, say, caplog):
    store = open_store("memory://", limits=Limits(content=100))
    agent = create_agent(model, middleware=[MemtroveMiddleware(store)])
    assert say(agent, "log " * 5_000)[-1].text == "Noted."
    assert recorded(store) == [("user", "log " * 25), ("assistant", "Noted.")]
    assert "was cut" in caplog.text


def test_a_turn_that_is_run_again_replaces_its_answer_and_undoes_no_purge(store):
    model = Model.saying("Hello", "Rest", "See a doctor")
    agent = create_agent(
        model, middleware=[MemtroveMiddleware(store)], checkpointer=InMemorySaver()
    )
    config, ada = {"configurable": {"thread_id": "t"}}, store.for_user("ada")
    for text in "Hi", "I am ill":
        agent.invoke({"messages": [text]}, config, context=ADA)
    ada.purge(next(ada.list(author="user")).id)
    before = next(each for each in agent.get_state_history(config) if each.next == ("model",))
    agent.invoke(None, before.config, context=ADA)
    current = [each.content for each in ada.list(order="oldest") if not each.superseded_by]
    assert current == ["Hi", "Hello", "See a doctor"]


def test_a_refused_secret_costs_only_its_own_turn(open_store, model, say):
    store = open_store("memory://", secrets="refuse")
    middleware = [MemtroveMiddleware(store)]
    agent = create_agent(model, middleware=middleware, checkpointer=InMemorySaver())
    for text in f"Use ghp_{'a1b2c3' * 6}", "Thanks":
        say(agent, text, thread_id="t")
    assert recorded(store) == [("user", "Thanks"), ("assistant", "Noted.")]


def test_only_the_turn_is_recorded_even_if_it_repeats_the_last(store, model, say):
    turn = [("user", "yes"), ("assistant", "Noted.")]
    store.for_user("ada").add_messages(turn, thread="t")
    agent = create_agent(model, middleware=[MemtroveMiddleware(store)])
    for earlier in [], [], [("user", "An example"), ("assistant", "Its answer")]:
        config = {"configurable": {"thread_id": "t"}}
        agent.invoke({"messages": [*earlier, "yes"]}, config, context=ADA)
    assert recorded(store) == turn * 4


def test_pasted_binary_is_recorded_without_what_no_backend_can_hold(store, model, say):
    say(create_agent(model, middleware=[MemtroveMiddleware(store)]), "It printed \0 twice")
    assert recorded(store)[0] == ("user", "It printed \ufffd twice")


def test_users_served_at_once_see_only_their_own_words(store, model):
    agent = create_agent(model, middleware=[MemtroveMiddleware(store)])

    async def chat(n):
        for text in (f"My locker code is code{n}x", f"What is my locker code, user{n}x?"):
            await agent.ainvoke({"messages": [text]}, context={"user_id": n})

    async def everyone():
        await asyncio.gather(*map(chat, range(8)))

    asyncio.run(everyone())
    for n in range(8):
        (system, _), *_ = (call for call in model.calls if f"user{n}x" in call[-1].text)
        assert [m for m in range(8) if f"code{m}x" in system.text] == [n]


def test_the_retriever_does_not_need_all_of_langchain():
    program = (
        "import sys; sys.modules['langchain'] = None\n"
        "from memtrove.integrations.langchain import MemtroveRetriever\n"
        "from memtrove.integrations.langchain import MemtroveMiddleware"
    )
    error = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stderr
    assert "The LangChain middleware" in error.splitlines()[-1]
