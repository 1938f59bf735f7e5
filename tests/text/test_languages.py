import pytest

from memtrove.text import small_talk
from memtrove.text.analysis import Analyzer
from memtrove.text.chunks import sentences
from memtrove.text.keywords import Keywords
from memtrove.text.languages import guess
from memtrove.text.snippets import estimate_tokens

AUTO = Analyzer()


def stored(text, analyzer=AUTO):
    return analyzer.stored_terms(text, analyzer.guess(text))


def matches(query, text, analyzer=AUTO):
    forms = Keywords.of(query, analyzer, analyzer.guess(query)).forms()
    return any(forms.get(term, 0) > 0.2 for term in stored(text, analyzer))


@pytest.mark.parametrize(
    "text",
    [
        *("add redis cache pod", "teh databse conection is brokn", "use pnpm, never npm"),
        *("Maria de la Cruz owns billing", "Lives in São Paulo", "Owner: Björn Müller"),
        *("José prefers dark mode", "Иван prefers dark mode", "Владимир likes tea"),
        *("El Niño forecast", "Los Angeles office", "prefers piña colada", "fiancée loves pâté"),
        *("no emoji in commit messages", "favourite café", "Take care, talk soon", "ls -la"),
        *(
            "Visited 東京 last spring",
            "call get_der_die_das() in src/de/la/el.py",
            "de facto standard",
        ),
    ],
)
def test_english_with_code_names_or_typos_is_english(text):
    assert not guess(text).is_foreign


def test_english_gains_no_terms():
    text = "Renée runs `make deploy` on Fridays"
    assert stored(text) == Analyzer("english").terms(text)


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("spanish", "Mi hermano vive con sus padres"),
        ("dutch", "Wij gaan elke zomer naar de kust"),
        ("indonesian", "Saya tidak suka makanan pedas"),
        ("german", "Der Job retry_webhooks wird nicht mehr gestartet"),
        ("polish", "Mój brat kupił nowy samochód"),
        ("german", "Mein User hat kein Account"),
    ],
)
def test_a_language_is_told_without_accents_too(language, text):
    assert language in guess(text).latin[:2]
    assert guess(text).is_foreign


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("Gärten Nachbarn", "Ich habe einen kleinen Garten"),
        ("Was hast du gekauft?", "Wir kaufen nie auf Rechnung"),
        ("perros grandes", "Mi vecino tiene un perro"),
        ("Où est l'hôpital ?", "Elle visite des hôpitaux"),
        ("с собакой", "У меня есть собака"),
        ("Gdzie jest pies?", "Nie mam już tego psa"),
        ("Kde je ta kniha?", "Mluvili jsme o knihách"),
        ("Arabası nerede?", "Yeni bir araba aldım"),
        ("أين السيارات", "ذهبت بالسيارة"),
        ("איפה הספרים", "קראתי בספר"),
        ("护照放哪儿了", "我的护照在抽屉里"),
        ("犬はどこ", "白い犬を飼っています"),
        ("집이 어디야", "집은 대구에 있다"),
        ("รถยนต์สีอะไร", "ฉันซื้อรถยนต์ใหม่"),
        ("What about Redis?", "Die Sitzungen liegen bei uns in Redis"),
    ],
)
def test_a_word_finds_its_other_forms(query, text):
    assert matches(query, text)


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("Wer ist das und warum?", "Das ist der Schlüssel und die Karte"),
        ("¿Dónde está el perro?", "Quiero ir, pero no puedo"),
        ("这是什么的", "这是我的猫"),
        ("Compré un carro para mi papá", "The cars are in the paper"),
    ],
)
def test_grammar_and_chance_match_nothing(query, text):
    assert not matches(query, text)


def test_a_stated_language_overrides_the_guess():
    assert not matches("Hunde", "Ich habe einen kleinen Hund", Analyzer("none"))
    assert not matches("perros", "Mi vecino tiene una perra", Analyzer("english"))
    assert matches("kotem", "Mam kota", Analyzer("polish"))


@pytest.mark.parametrize("text", ["danke", "Vielen Dank!", "好的", "спасибо большое", "ありがとう"])
def test_small_talk_says_nothing(text):
    assert small_talk.says_nothing(text)


@pytest.mark.parametrize("text", ["Danke, und mein Termin?", "好的，我的护照呢", "Где вода?"])
def test_a_question_is_no_small_talk(text):
    assert not small_talk.says_nothing(text)


@pytest.mark.parametrize(
    "sentence", ["मेरी बहन पुणे में रहती है।", "هل تسكن أختي في عمان؟", "น้องสาวอยู่ที่เชียงใหม่"]
)
def test_sentences_end_at_their_own_punctuation(sentence):
    assert set(sentences(f"{sentence} " * 8)) == {sentence}


def test_a_script_that_tokenizers_read_by_the_byte_costs_more():
    assert estimate_tokens("կատու") > 1.5 * len("կատու") > estimate_tokens("кошка")
