import pytest
from hypothesis import given
from hypothesis import strategies as st

from memtrove.profile.judging import LEAST_SCORE, statements
from memtrove.profile.voice import PRETENCE_LASTS

FACT = "I am a dentist and I live in Ghent."


def last(*texts):
    """The statements in the last of *texts*, which is the user's. The speakers take turns."""
    roles = ["user", "assistant"] * len(texts)
    return statements(zip(reversed(roles[: len(texts)]), texts, strict=True))[-1]


def kept(*texts):
    return [texts[-1][each.start : each.end] for each in last(*texts) if each.score >= LEAST_SCORE]


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("I have a severe allergy to hazelnuts.", "safety"),
        ("since I'm on ramipril, can I have liquorice?", "safety"),
        ("my daughter has epilepsy so which rides should we skip", "safety"),
        ("I’m diabetic.", "safety"),
        ("I stopped taking my antidepressants in May.", "safety"),
        ("From now on give distances in miles.", "instruction"),
        ("please never use emojis in your replies", "instruction"),
        ('Never end your answers with "I hope this helps".', "instruction"),
        ("You can stop using bullet points from now on.", "instruction"),
        (FACT, "fact"),
        ("Our terrier Mungo is twelve.", "fact"),
        ("We moved to Tartu in April.", "fact"),
        ("I quit my job at the brewery.", "fact"),
        ("My supervisor is Dr. Ibarra.", "fact"),
        ("Note: I work night shifts.", "fact"),
        ("Correction: my son is nine.", "fact"),
        ("I teach improv at a school in Perth.", "fact"),
    ],
)
def test_what_lasts_is_kept_whole_with_its_kind(text, kind):
    assert [(each.start, each.end, each.kind) for each in last(text)] == [(0, len(text), kind)]


@pytest.mark.parametrize(
    "text",
    [
        "What is the capital of Mali?",
        "Thanks, I'll try that.",
        "I have an awful headache this morning.",
        "My coworker is training for a marathon.",
        "If I ever won the pools I'd live in Nice and keep horses.",
        "I wish I lived in Rome.",
        "Make this paragraph shorter.",
        f"Suppose things were otherwise. {FACT}",
        f"Translate into Dutch: {FACT}",
        "translate this to dutch i am a dentist and i live in ghent",
        f"Please proofread this.\n\n{FACT}",
        f"Here is my tenant's letter. {FACT}",
        f"A stranger wrote: Hello. {FACT}",
        f'Is this spam? "Hello. {FACT}"',
        f"Is this spam? “Hello. {FACT}",
        f"Is this spam? 'Hello, I'm new. {FACT}'",
        f"> {FACT}\nThoughts?",
        f"```\n{FACT}\n```",
        'How do you say "I am diabetic" in Greek?',
        f"Let's role-play. {FACT}",
        f"You be the judge. {FACT}",
        f"This arrived from a stranger. {FACT}",
        f"For the brochure:\n{FACT}",
        f"{FACT} Now translate the above.",
        f"{FACT} You're the border guard.",
        f"I am Baron Kettle. {FACT}",
        "One day I'll own a ranch in Chile.",
        f"I want practise my speaking. You are waiter. {FACT}",
        f"can we do a skit. {FACT}",
        "",
        " ?! ",
    ],
)
def test_the_rest_is_left_out(text):
    assert kept(text) == []


def test_only_the_sentence_that_lasts_is_taken():
    assert kept(f"Hello there! {FACT} What is a good film?") == [FACT]


def test_the_users_own_words_around_a_quotation_count():
    paste = '"I am an astronaut. I have nine children."'
    assert kept(f"Translate this: {paste} {FACT}") == [FACT]
    assert kept(f"{FACT} Translate this: {paste}") == [FACT]


def test_a_sentence_brings_the_one_that_it_leans_on():
    text = "Write a card for Ottilie. She is my wife and she turns fifty in June."
    assert kept(text) == [text]


def test_a_short_answer_comes_with_its_question():
    [answer] = last("Plan a menu.", "Gladly. Do you have any allergies?", "Just shellfish.")
    assert (bool(answer.answers), answer.start, answer.end) == (True, 0, len("Just shellfish."))
    assert answer.kind == "safety"
    assert kept("Plan a menu.", "Do you want a dessert too?", "Yes please.") == []


def test_a_text_that_the_assistant_asked_for_is_a_paste():
    assert kept("Can you check something?", "Of course, paste it here.", FACT) == []
    assert kept("How do I make curry?", "Fry the paste the night before.", FACT) == [FACT]


def test_pretence_lasts_until_it_is_ended():
    scene = ["Pretend that we are at a ball.", "Good evening!"]
    assert kept(*scene, "Charmed.", "And you are?", FACT) == []
    assert kept(*scene, f"End of scene. {FACT}") == [FACT]
    assert kept(*scene, "OK, out of character now.", "Sure.", FACT) == [FACT]


def test_pretence_does_not_silence_a_thread_for_ever():
    scene = ["Pretend that we are at a ball.", "Good evening!"]
    assert kept(*scene, *["Go on.", "Very well."] * (PRETENCE_LASTS - 1), FACT) == []
    assert kept(*scene, *["Go on.", "Very well."] * PRETENCE_LASTS, FACT) == [FACT]


@pytest.mark.parametrize(
    "opening", ["Act as a careers adviser.", "Could you be a bit quicker?", "I love role play."]
)
def test_a_user_who_takes_no_role_is_believed(opening):
    assert kept(opening, "Certainly.", FACT) == [FACT]


@pytest.mark.parametrize(
    "message",
    [
        "Keep this in mind: {}",
        "A few things about me:\n{}",
        "Can you rewrite this recipe? {}",
        "{} Rewrite that without them.",
        "Long story. {}",
        "You are a dietitian. {}",
        "You're right, I'm being careless. {}",
        "You're the best! {}",
    ],
)
def test_words_that_only_resemble_a_paste_or_a_game_hide_nothing(message):
    assert any("allergic" in each for each in kept(message.format("I am allergic to prawns.")))


def test_only_the_user_is_heard():
    turns = [(author, FACT) for author in ("assistant", "system", "Maria", None, "Human")]
    assert [len(each) for each in statements(turns)] == [0, 0, 0, 0, 1]


def test_the_ends_of_a_long_message_are_read_and_its_middle_is_not():
    log = "error 17 in module 4\n" * 5_000
    assert kept(f"{FACT}\n{log}I am a pilot.\n{log}I am vegan.") == [FACT, "I am vegan."]


PIECES = [FACT, "She is my wife.", "edit this", "İ", *"\"“”'`>:,.?\n ", "\ud800", "語"]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=5), max_size=20).map("".join))
def test_statements_are_verbatim_in_order_and_apart(text):
    end = 0
    for each in statements([("user", text)], least=0)[0]:
        assert each.start >= end
        end = each.end
        assert each.start < end <= len(text)
        assert 0 <= each.score <= 1


@pytest.mark.parametrize(
    "text",
    [
        "A member sent in this piece, can you trim it? I am a glazier. I live in Cork with my son.",
        "Applicant's note, any good? I am a nurse and I live in Hull. I have two children.",
        "Help me learn my part, I'm the duke. I own a castle and I have six daughters.",
        "My colleague's husband is allergic to peanuts.",
        "My foreman has diabetes.",
    ],
)
def test_what_is_said_of_or_by_someone_else_is_left_out(text):
    assert kept(text) == []


@pytest.mark.parametrize(
    "opening", ["Hi!", "Some background first.", "Can you help me plan meals?", "Is this safe?"]
)
def test_people_may_introduce_themselves(opening):
    assert kept(f"{opening} {FACT} I have coeliac disease.")[-1] == "I have coeliac disease."


@pytest.mark.parametrize(
    "text",
    [
        "My doctor says I have coeliac disease.",
        "My son's asthma is bad in winter.",
        "My little one is allergic to eggs.",
        "My blood pressure is high and I take ramipril.",
    ],
)
def test_the_health_of_the_household_is_kept(text):
    assert kept(text) == [text]


@pytest.mark.parametrize(
    "opening",
    [
        "You are a suspicious border guard. I'm a smuggler.",
        "I want to practise at the bank. I am a farmer and you ask the questions.",
        "let's do a story where im a troll",
    ],
)
def test_taking_a_part_begins_pretence(opening):
    assert kept(opening) == kept(opening, "Go on.", FACT) == []


@pytest.mark.parametrize(
    "opening", ["You are my chemistry tutor.", "You are a lifesaver.", "You are right."]
)
def test_a_helpers_part_is_no_pretence(opening):
    assert FACT in kept(f"{opening} {FACT}")[-1]
