from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memtrove.errors import InvalidInput
from memtrove.text.analysis import LANGUAGES, MOST_QUERY_TERMS, Analyzer

ENGLISH = Analyzer()
PLAIN = Analyzer("none")


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("ERR_CONN_RESET", "err_conn_reset err conn reset"),
        ("getUserById()", "getuserbyid get user by id getuser"),
        ("HTTPServer URLs", "httpserver http server urls"),
        ("src/a/b.py", "src/a/b.py src a b.py b py"),
        ("self.getId", "self.getid self getid get id"),
        ("C++, C# and C.", "c++ c# and c"),
        ("__init__ sha256", "init sha256 sha 256"),
        ("well--maybe...not", "well maybe not"),
        ("Café Łódź Straße İzmir", "cafe lodz strasse izmir"),
        ("\uff21\uff22\uff23 o\ufb03ce soft\u00adware", "abc office software"),
        ("東京都", "東 東京 京 京都 都"),
        ("用Python写", "用 python 写"),
        ("ガス 한국", "ガ ガス ス 한 한국 국"),
        ("हिन्दी भाषा", "हिन्दी भाषा"),
        ("йод", "йод"),
        ("done🎉", "done 🎉"),
        (" ?! ", ""),
    ],
)
def test_words(text, terms):
    assert PLAIN.terms(text) == terms.split()


@pytest.mark.parametrize(
    ("language", "query", "document"),
    [
        ("english", "paintings", "she painted"),
        ("english", "buy", "we bought it"),
        ("english", "child", "the children\u2019s room"),
        ("english", "getusers", "call getUsers"),
        ("english", "กาแฟ", "ฉันชอบกาแฟมาก"),
        ("english", "서울", "서울에서"),
        ("english", "كتب", "كَتَبَ"),
        ("german", "Haus", "Häuser"),
        ("french", "ecoles", "l'école"),
        ("russian", "красная", "красный"),
    ],
)
def test_a_query_finds_other_forms(language, query, document):
    analyzer = Analyzer(language)
    assert set() < set(analyzer.query_terms(query)) <= set(analyzer.terms(document))


@pytest.mark.parametrize(
    "identifier", ["OAuth|2", "iPhone|15", "PostgreSQL|16", "GitHub|Actions", "sha256|sum"]
)
def test_a_name_is_found_at_the_start_of_a_longer_word(identifier):
    name, rest = identifier.split("|")
    assert name.lower() in PLAIN.terms(name + rest)


def test_an_acronym_is_no_stop_word_unless_all_is_shouted():
    assert ENGLISH.query_terms("is IT in the US region?") == ["it", "us", "region"]
    assert ENGLISH.query_terms("IS IT THE REGION?") == ["region"]


def test_contractions_leave_no_false_words():
    assert ENGLISH.terms("Ada's sure I won't") == ["ada", "sure", "i", "wont"]


def test_queries_lose_stop_words_and_repeats():
    assert ENGLISH.query_terms("When did the dog see the dogs?") == ["dog", "see"]
    assert Analyzer("german").query_terms("für den Hund") == ["hund"]


def test_a_word_that_stems_to_a_stop_word_is_kept():
    assert ENGLISH.query_terms("owned cars") == ["own", "car"]


def test_a_query_of_only_stop_words_keeps_them():
    assert ENGLISH.query_terms("to be or not to be") == ["to", "be", "or", "not"]


def test_query_terms_are_bounded():
    assert len(ENGLISH.query_terms(" ".join(map(str, range(999))))) == MOST_QUERY_TERMS


def test_an_unknown_language_is_refused():
    with pytest.raises(InvalidInput, match=r"language.*klingon.*english"):
        Analyzer("klingon")


@pytest.mark.parametrize("language", LANGUAGES)
def test_every_language_works(language):
    assert Analyzer(language).query_terms("42") == ["42"]


@pytest.mark.parametrize("unit", ["a", "aB", "a.", "_", "ß", "a\u0301\u0316", "\ufdfa", "語"])
def test_long_runs_give_short_terms(unit):
    assert all(len(term) <= 64 for term in ENGLISH.terms("x" + unit * 20_000))


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text())
def test_any_text_gives_clean_terms_and_finds_itself(text):
    terms = ENGLISH.terms(text)
    assert all(term.split() == [term] and len(term) <= 64 for term in terms)
    assert set(ENGLISH.query_terms(text)) <= set(terms)


def test_threads_share_an_analyzer():
    stems = [f"{first}{second}walk" for first in "bcdfghklmnprst" for second in "aeiou"]
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(ENGLISH.terms, (f"{stem}ing" for stem in stems)))
    assert found == [[stem] for stem in stems]


@pytest.mark.parametrize(
    ("text", "marked"),
    [
        ("We use .NET 8", [".net"]),
        ("ASP.NET Core", [".net"]),
        ("see (`.env`)", [".env"]),
        ("copy config/.env.test", [".env.test", ".env"]),
        ("set $PATH, then push --force", ["$path", "--forc"]),
        ("Well...net income (gross).Net is $5 -- fine", []),
    ],
)
def test_a_leading_mark_is_part_of_a_name(text, marked):
    assert [term for term in Analyzer().terms(text) if not term[0].isalnum()] == marked
