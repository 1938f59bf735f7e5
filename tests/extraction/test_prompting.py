import json

import pytest

from memtrove.errors import MemtroveWarning
from memtrove.extraction import PromptExtractor

ANSWER = '{"facts": [{"content": "Home: Oslo", "sources": null, "why": "said so"}]}'


@pytest.fixture
def record(open_store):
    def record(answer):
        store = open_store("memory://", extractor=PromptExtractor(lambda prompt: answer))
        return store.add_messages([("user", "I live in Oslo")], thread="t")

    return record


@pytest.mark.parametrize(
    "answer",
    [
        ANSWER,
        f"Here [as asked] it is:\n```json\n{ANSWER}\n```\nAnything else?",
        f'<think>{{"facts": []}}? No.</think>{ANSWER}',
        '[{"content": "Home: Oslo"}]',
        '["Home: Oslo"]',
        '{"facts": ["Home: Oslo"]}',
        '{"note": "one", "facts": ["Home: Oslo"]}',
        '{"rejected": [{"content": "Home: Bergen"}], "facts": [{"content": "Home: Oslo"}]}',
    ],
)
def test_answers_as_models_give_them(record, answer):
    assert [fact.content for fact in record(answer).facts] == ["Home: Oslo"]


@pytest.mark.parametrize(
    "answer", ['{"facts": []}', '{"why": "", "facts": []}', "[]", "```json\n[]\n```"]
)
def test_nothing_to_note(record, answer):
    recorded = record(answer)
    assert (recorded.facts, recorded.extractor_error) == ([], None)


@pytest.mark.parametrize(
    "answer", ["", "Sorry", None, ANSWER[:40], '{"facts": 7}', '{"facts": [7]}', '[{"a":' * 5000]
)
def test_a_malformed_answer_loses_nothing(record, answer):
    with pytest.warns(MemtroveWarning):
        recorded = record(answer)
    assert (len(recorded.messages), recorded.facts) == (1, [])


def test_the_prompt_gives_the_ids_that_the_answer_uses(open_store):
    def complete(prompt):
        assert prompt.startswith("Note addresses.")
        shown, _ = json.JSONDecoder().raw_decode(prompt, prompt.index("{"))
        (known,), (new,) = shown["known_memories"], shown["new_messages"]
        fact = {"content": new["content"], "sources": [new["id"]], "supersedes": [known["id"]]}
        return json.dumps({"facts": [fact]})

    extractor = PromptExtractor(complete, instructions="Note addresses.")
    store = open_store("memory://", extractor=extractor)
    old = store.add("Home: Paris").memory
    (fact,) = store.add_messages([("user", 'Home: "{Oslo}"')], thread="t").facts
    assert (fact.content, store.get(old.id).superseded_by) == ('Home: "{Oslo}"', fact.id)
