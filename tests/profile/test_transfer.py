import json

import pytest

from memtrove.errors import InvalidInput
from memtrove.transfer import export_memories, import_memories
from tests.profile.test_profile import DRUG, HOME, UNITS, texts


@pytest.mark.parametrize("options", [{}, {"whole_project": True}, {"everything": True}])
def test_an_export_brings_the_profile_and_the_users_choices(
    user, say, open_store, tmp_path, options
):
    say(DRUG), say(HOME), say(UNITS)
    say("Let's role play. You are the innkeeper.", "inn")
    say("I am a dentist in Bree.", "inn")
    drug, home, _ = user.profile()
    user.remove_from_profile(drug.id)
    user.pin_in_profile(home.id)
    export_memories(user.view(agent=None), tmp_path / "ada.jsonl", **options)
    copy = open_store("memory://").for_user("ada")
    import_memories(copy, tmp_path / "ada.jsonl", everything="everything" in options)
    assert texts(copy) == [HOME, UNITS]
    assert copy.profile() == user.profile()


def test_a_damaged_choice_is_named(user, tmp_path):
    path = tmp_path / "ada.jsonl"
    path.write_text(json.dumps({"memtrove": 1, "profile": {"abc": ["out"]}}) + "\n")
    with pytest.raises(InvalidInput, match="'abc' must be"):
        import_memories(user, path)


def test_a_chat_export_gives_a_profile(user, tmp_path):
    said = [{"uuid": str(n), "sender": "human", "text": t} for n, t in enumerate((DRUG, "Hi"))]
    chat = {"uuid": "c", "name": "Pills", "created_at": "2024-03-01T10:00:00Z"}
    path = tmp_path / "conversations.json"
    path.write_text(json.dumps([chat | {"chat_messages": said}]))
    import_memories(user, path)
    assert [(line.text, line.said_at.year) for line in user.profile()] == [(DRUG, 2024)]
