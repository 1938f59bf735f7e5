import pytest

from memtrove.errors import InvalidInput
from tests.profile.test_profile import DRUG, HOME, UNITS

HEADING = "## What the user has said about themselves"
TOWNS = [a + b for a in ("Ash", "Bur", "Cor", "Dal", "Elm", "Fen") for b in ("by", "ton")]


def section(context):
    return context.text.split("\n\n")[0]


def crowd(user, copies=1):
    """Statements that are each longer than those of the tests, and as sure."""
    said = [
        ("user", f"My {who} lives in {town} and I visit every month since {1980 + year}.")
        for year in range(copies)
        for who in ("brother", "sister", "mother", "father")
        for town in TOWNS
    ]
    user.add_messages(said, thread="family", append=True)


def test_it_stands_in_every_context_with_each_source_once(user, say):
    message = say(f"{DRUG} {HOME} Which museums are open on Mondays?")
    day = message.created_at.date()
    expected = f"{HEADING}\n- {day}: {DRUG}\n- {day}: {HOME}"
    for prompt in "Which painkiller should I buy?", "thanks", "", "museums open on Mondays":
        context = user.context(prompt)
        assert section(context) == expected
        assert [each.id for each in context.memories].count(message.id) == 1


def test_it_can_be_left_out(user, say):
    message = say(DRUG, "pills")
    directive = user.add("Be kind", type="directive").memory
    assert user.context("", standing=False).text == ""
    for options in {"profile": False}, {"exclude_thread": "pills"}, {"exclude_ids": message.id}:
        assert user.context("", **options).memories == [directive]
    with pytest.raises(InvalidInput, match="profile"):
        user.context("", profile="no")


def test_it_stays_the_same_while_its_own_conversation_goes_on(user, say):
    say(DRUG)
    chat, seen = [("user", HOME), ("assistant", "Noted.")], set()
    for question in "What is a haiku?", "Who discovered warfarin?", "And in Peru?":
        user.add_messages(chat, thread="t")
        chat.append(("user", question))
        seen.add(section(user.context(chat)))
        chat.append(("assistant", "Well."))
    (text,) = seen
    assert (DRUG in text, HOME in text) == (True, False)


def test_a_preference_is_given_once_with_its_id(user):
    memory = user.add("Likes window seats", type="preference").memory
    context = user.context("window seats")
    assert context.text.startswith(f"{HEADING}\n- [{memory.id}] (preference, ")
    assert context.text.count("window seats") == 1


def test_safety_and_instructions_come_first_then_what_bears_on_the_prompt(user, say):
    say(DRUG), say(UNITS)
    crowd(user)
    for town in "Ashby", "Corton":
        text = section(user.context(f"Trains to {town}?", budget=300))
        assert DRUG in text
        assert UNITS in text
        assert town in text


def test_a_pinned_line_has_room_before_all_others(user, say):
    say("Our terrier Mungo is twelve.")
    say(DRUG)
    assert "Mungo" not in user.context("", budget=90).text
    user.pin_in_profile(user.profile()[0].id)
    assert "Mungo" in user.context("", budget=90).text


def test_it_keeps_to_its_share_and_leaves_directives_their_room(user):
    crowd(user)
    for budget in 0, 20, 100, 700, 2000:
        assert user.context("", budget=budget).est_tokens <= budget * 0.3
    directive = user.add("Be kind. " * 120, type="directive").memory
    context = user.context("", budget=330)
    assert directive in context.memories
    assert context.est_tokens <= 330


@pytest.mark.parametrize(
    ("older", "newer"),
    [
        (DRUG, "The clinic took me off warfarin last week."),
        (HOME, "We moved to Tartu in April."),
        ("I work as a nurse at the county hospital.", "I quit my job in May."),
        (UNITS, "Use kilometres for everything from now on."),
    ],
)
def test_an_older_statement_is_never_given_without_the_newer(user, say, older, newer):
    say(older), say("Our terrier Mungo is twelve."), say(newer)
    texts = [user.context("", budget=budget).text for budget in range(40, 300, 10)]
    assert older in texts[-1]
    assert [text for text in texts if older in text and newer not in text] == []


def test_an_early_warning_outlasts_many_statements_and_repeats(user, say, monkeypatch):
    say(DRUG)
    crowd(user, copies=6)
    user.add_messages([("user", "I am allergic to peanuts.")] * 300, thread="t", append=True)
    storage, read = type(user._handle.storage), []
    records = storage.records

    def counting(*args, **options):
        read.extend(found := records(*args, **options))
        return found

    monkeypatch.setattr(storage, "records", counting)
    text = user.context("").text
    assert DRUG in text
    assert text.count("peanuts") == 1
    assert len(read) < 250
    read.clear()
    assert user.context("").text == text
    assert read == []


def test_another_process_is_seen_at_once(shared_location, open_store):
    reader, writer = open_store(shared_location), open_store(shared_location)
    said = writer.add_messages([("user", DRUG), ("user", HOME)], thread="t").messages
    assert DRUG in reader.context("").text
    writer.purge(said[0].id)
    assert reader.context("").memories == said[1:]


def test_a_sessions_briefing_has_no_chat_lines(user, say):
    say(DRUG)
    assert user.sessions.activate("Fix the login").context.text == ""


def test_saying_a_line_again_in_the_given_conversation_changes_nothing(user, say, clock):
    say(DRUG), say(HOME)
    before = section(user.context("What is a haiku?"))
    clock.advance(days=9)
    chat = [("user", DRUG), ("assistant", "Noted.")]
    user.add_messages(chat, thread="t")
    assert section(user.context([*chat, ("user", "What is a haiku?")])) == before


@pytest.mark.model
def test_a_line_may_bear_on_the_prompt_by_its_meaning_alone(open_store):
    user = open_store("memory://", embedder="auto")
    cello = "I have played the cello in an amateur orchestra on most weekends for twenty years."

    user.add_messages([("user", cello)], thread="t")
    crowd(user)
    assert "cello" not in section(user.context("Trains to Ashby?", budget=300))
    assert "cello" in section(user.context("Recommend some sheet music", budget=300))


def test_the_last_word_on_a_subject_outlasts_many_statements_on_others(user, say):
    job = "I work as a nurse."
    say(job)
    crowd(user, copies=4)
    assert job in section(user.context("Which shoes suit a nurse?"))
