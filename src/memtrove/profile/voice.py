"""Which sentences of a conversation users say as themselves: not pasted, quoted or pretended."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from memtrove.profile import features, weighing
from memtrove.profile.weighing import Reader, chance
from memtrove.text import patterns, roles

PRETENCE_LASTS = 12
"""For how many of the user's messages, unless they end it. A thread may go on for years."""
_EDGE = 1_500
"""Of a longer message, only so many characters at each end are read. The rest is a paste."""
_SHORT_ANSWER = 80
_LONGEST_OPENING = 200
_WORTH_A_VECTOR = 0.02
_BARS = (0.6, 0.4, 0.15)
"""How likely an opening must be before no clause of self-description, before one, and more."""

_SENTENCE = patterns.lazy(
    r"[^\s,;:](?>[^.!?\n。！？]++|[.!?]++(?![\"”')]?(?:\s|$))"
    r"|(?<=\b[DMdm]r)\.|(?<=\b[Mm]rs)\.|(?<=\b(?:Ms|St|vs))\.|(?<=\bProf)\.|(?<=\b\w\.\w)\.)*+"
    r"[.!?。！？]*+[\"”')]?"
)
_OPENS_QUOTE = patterns.lazy(r"[:\s]*(?:[\"“«„‘'>]|```)")
_BREAK = patterns.lazy(r"[.!?]\s|\n")

# The remaining patterns read lower case.
_FIRST_PERSON = patterns.lazy(r"\b(?:i|im|we)\b")
_TEXT = (
    "e-?mail|message|text|letter|(?:this|his|her|their) note"
    "|post|review|comment|bio|profile|essay|paragraph|passage|draft"
    "|statement|story|poem|lyrics|script|speech|monologue|dialogue|article|excerpt|transcript|ad"
    "|advert|listing|caption|tweet|dm|sentences?|testimonial|application|cv|resume|homework|blurb"
    "|complaint|enquiry|inquiry|submission|voicemail|obituary|eulogy|entry|chapter|intro"
)
_EDIT = (
    "translat|proof-?read|re-?write|rephrase|paraphrase|reword|summari[sz]e|shorten|condense|polish"
    "|tidy|edit|correct(?!ion)|critique|grade|punctuate|tighten"
)
_SENT = "wrote|writes|sent|posted|texted|emailed|forwarded|says|said|reads|received"
_PASTE_AFTER_COLON = patterns.lazy(
    rf"\b(?:(?:{_EDIT})\w*|(?:{_TEXT}|{_SENT}|following|below|grammar|spelling|typos)\b"
    r"|(?:this|form)\b)[^:]{0,80}:(?!\d|//)"
    r"|^(?:from|subject|fwd?):|:$"
    r"|(?:übersetz|korrigier|schreibt|schrieb|tradu[czi]|corri[gj]|escribió|écrit|перев[ео]д|исправ"
    r"|провер|написал|пишет|翻译|修改|润色|写道)[^:]{0,60}:"
)
_INTRODUCES_THEMSELVES = patterns.lazy(
    r"[^:]*\b(?:mind|know|remember|rules?|always|every|future|from now|things?|context|background"
    r"|about (?:me|us|myself)|preferences|situation|restrictions|medications|allergies|take|have)\b"
)
_PASTE_FOLLOWS = patterns.at_a_word(
    rf"(?:{_EDIT})\w* (?:\w+ ){{0,3}}(?:this|these|the following|below)\b"
    r"(?! (?:recipe|menu|plan|list|itinerary|workout|schedule|code))"
    rf"|(?:{_SENT}) (?:me |us )?(?:this|the following)\b"
    r"(?! (?:morning|week|year|month|evening))"
    rf"|(?:here's|heres|here is|below is|this is) (?:\S+ ){{1,3}}(?:{_TEXT})\b"
    rf"|following (?:{_TEXT})\b|(?:{_TEXT}) below\b"
    r"|(?:left|handed|got|found|saw|received|copied|shared) this(?:[,.?]| (?:in|on|from|under)\b)"
    r"|re(?:ply|spond) to this\b|this (?:just )?(?:came|landed|arrived|was posted|is from)\b"
    r"|make (?:this|it) sound\b"
    r"|(?:fix|check|correct) (?:the|my|his|her) (?:grammar|english|spelling)"
    r"|the following\W*$|my narrator\b|the narrator\b|ghost-?writ|case study\b"
    r"|(?:opening|first (?:line|page)|draft) of my\b"
    rf"|(?:{_TEXT}|this)\b.{{0,40}}\b(?:scam|legit|spam)\b"
)
_HEADS_A_PASTE = patterns.lazy(
    rf"found on|seen on|copied from|from (?:\S+ ){{1,3}}(?:{_TEXT})\b"
    rf"|(?!good|great|nice|love|long|thank|i\b)(?:an? )?[\w']+ (?:\w+ )?(?:{_TEXT})[,.]"
    r"|dear (?!me\b)\w+[\w .]{0,30},|-{3,}"
)
_PASTE_CAME_BEFORE = patterns.at_a_word(
    rf"(?:{_EDIT})\w* (?:all )?the above\b|(?:{_TEXT}) above\b"
    rf"|that(?:'?s| is| was) (?:what (?:\S+ ){{1,3}}(?:{_SENT})|from (?:\S+ ){{1,3}}(?:{_TEXT}))\b"
)
_ASKS_FOR_PASTE = patterns.at_a_word(
    r"paste\b(?<!the paste)(?<!a paste) (?:it|the|your|them|what)\b"
    rf"|(?:send|share|show me) (?:it\b|(?:the|your) (?:{_TEXT})\b)"
    r"|what (?:does|did) (?:it|he|she|they) (?:say|write)\b"
)
_SUPPOSES = patterns.at_a_word(
    r"^(?:\w+,? )?(?:imagine|suppose|supposing|hypothetical\w*|let'?s (?:say|suppose|assume)"
    r"|say (?:i|we)\b|what if|picture this|thought experiment|word problem|riddle)"
    r"|(?:in the first person|from the (?:point of view|perspective) of|in the voice of)\b"
    r"|(?:in my dream|i dreame?[dt] (?:that|i|last)|two truths and a lie)\b"
)
_WISHES = patterns.lazy(
    r"(?:\w+,? ){0,2}(?:i wish|if only"
    r"|if (?:i|we) (?:ever|were|was|won|had|could|lived)"
    r"|if [^.]{1,60} (?:i|we)'d|one day|some ?day|my dream|in my dreams|maybe when"
    r"|(?:i|we)(?:'d| would) love to (?:live|own|have|be|move)|i (?:day)?dream (?:of|about)"
    r"|sometimes i (?:think|dream|fantasi[sz]e) (?:of|about))\b(?!.*\b(?:ask|a week|allerg))"
)
_PRETENDS = patterns.at_a_word(
    r"(?:role[- ]?play\w*|rp|improv|in character|make[- ]believe|text adventure|(?:run|my) lines"
    r"|let(?:'?s| us) (?:\w+ ){0,2}(?:pretend|rehearse|act|play(?! it\b)|imagine)"
    r"|pretend(?:ing)? (?:that|to be|i|im|we|you|ur|u)|mock (?:interview|trial|call|debate)"
    r"|(?<!ould )(?<!can )(?:you|u)(?:'ll| will| shall| can)? (?:be|play) (?:the|an?|my)"
    r"|i(?:'ll| will| shall|'m going to) (?:play|act as) (?:the|an?)|i'?ll be the"
    r"|i(?:'?m| am) playing (?:the (?:part|role)|a character|as)|my character(?: is|'s name|:)"
    r"|(?:stay|keep|remain) in (?:the )?role|as (?:if|though) (?:i|we|this) (?:were|was|am|are)"
    r"|(?:fake|made[- ]up|fictional|imaginary|invented|invent an?) (?:persona?|background|identity"
    r"|character|patient|customer|life)|making it up|for (?:a|my) character|practice dialogue"
    r"|audition\w*|larp\w*|murder mystery|(?:my|our) (?:dnd |d&d |rpg )?campaign my"
    r"|i(?:'?m| am) (?:lord|lady|sir|king|queen|prince|princess|captain|count|countess|baron) \w+"
    r"|(?:practi[sc]e|rehearse)\b.{0,60}\b(?:you'?re|you are|ur|as) (?:the|an?|my)"
    r"|i(?:'?m| am) (?:the|an?) [^.!?]{1,40}(?:and|,) (?:you'?re|you are|ur) (?:the|an?|my)"
    r"|(?:let'?s|let us|can we|we will|shall we|^we) (?:do|make|play|try|have) (?:\w+ ){0,2}"
    r"(?:game|scene|skit|sketch|bit(?! of| more)|dialog(?:ue)?|theat(?:re|er)|simulation)"
    r"|(?:in|for) (?:this|the) (?:game|scene|skit|scenario|round|run|exercise),? i"
    r"|imagine (?:that )?(?:you|u|ur)"
    r"|(?:you'?re|you are|ur|u r|u be) (?!an? |right|wrong|correct|so |very |too |not |\w+ing\b)"
    r"(?:\w+ ){0,3}\w+(?:,| and| n| &|, and) (?:i(?:'?m| am)|i'?ll be|i will be)"
    r"|(?:dungeon|game) master|(?:do|run|play|start) (?:a |some )?(?:dnd|d&d)"
    r"|(?:you'?re|you are|ur) (?:the|an?|my) [^.!?]{1,40}(?:and|,) i(?:'?m| am) (?:the|an?|your))\b"
    r"|^(?:you'?re|you are|ur) the (?!best|worst|only|one|first|expert|greatest)"
)
_ACTS = patterns.lazy(r"\*\w+s [^*]+\*")
_CASTS = patterns.lazy(
    r"(?:^|[,:] |\band )(?:you'?re|you are|you will be|ur|u r|be (?:the|my|an?)) "
)
_GAME = patterns.lazy(r"\b(?:game|play|practi[sc]\w+|rehears\w+|scene|story|fun|drama)\b")
"""To cast the assistant, as a tutor say, is no pretence, unless the message speaks of a game."""
_TAKES_A_PART = patterns.lazy(
    r"\b(?:i'?m|i am|i'?ll be|i will be|my (?:guy|name) is) "
    r"(?:an?\b(?! (?:bit|little|lot))|the\b|your\b|old\b|\w+, (?:an?|the)\b"
    r"|(?:mr|mrs|ms|dr|doctor|professor|agent|detective|officer|inspector|brother|sister)\b)"
)
_HELPER = patterns.lazy(
    r"(?:an? |the |my )?(?:(?:[\w-]+ ){0,3}?(?:tutor|coach|trainer|expert|assistant|advis[eo]r"
    r"|helper|mentor|editor|teacher|nutritionist|dietitian|consultant|planner|guide|engineer|developer"
    r"|lifesaver|star|gem|genius|legend|angel|best|help|ai|bot)\b)|(?!an? |the |my )\w"
)
"""After "you are": a part that serves the user as they really are, or no part at all."""
_SETS_A_SCENE = patterns.at_a_word(
    r"(?:want|can we|help me|let'?s|let us|need) (?:to )?(?:practi[sc]e|rehearse)"
    r" (?:at|a|an|the|with you|talking|speaking|ordering|being)\b(?! (?:piano|guitar|violin))"
    r"|(?:story|game|scene|world) (?:where|in which) i|in (?:the|this|my|our) (?:game|story|novel)"
    r"|npc|protagonist|tabletop|escape room|alter ego|backstory|sim lab|test the script"
    r"|(?:ask|question|interrogate|interview|cross-examine|greet|address) me as|you ask"
)
"""It begins pretence if the user takes a part in the same message."""
_PASTIME = patterns.lazy(
    r"\b(?:i|we) (?:do|love|like|enjoy|teach|take)\b|\b(?:loves|likes|enjoys)\b"
)
"""One who says that they like role play has not begun any."""
_STOPS_PRETENDING = patterns.lazy(
    r"\b(?:end (?:of )?(?:the )?(?:scene|game|role[- ]?play)|(?:out of|break(?:ing)?) character|ooc"
    r"|(?:stop|done|finished|enough|drop) (?:\w+ ){0,3}"
    r"(?:pretend\w*|role[- ]?play\w*|playing|game|act|that)"
    r"|that(?:'s|s| is| will be) enough|game over|back to (?:reality|real|normal|being)"
    r"|in real life|irl"
    r"|real (?:question|talk|life)|for real|seriously though|serious question|unrelated"
    r"|(?:different|new|another|separate) (?:topic|subject|question|matter))\b"
)
_PLAYFUL = patterns.lazy(
    r"\b(?:game|play|pretend|simulat|scen[ea]|rehears|audition|cast|cues|lines|part\b|role|act\b"
    r"|drama|bluff|mock|quest\b|exercise|practi[sc]|dialog|persona\b|character|story|let'?s|round\b"
    r"|(?:you'?re|you are|ur|be|i'?m|i am|as) (?:the|an?|my)\b"
    r"|spiel|tu so|stell dir|du bist|jueg|jug[au]|fin[gj]|eres|jeu|jou[eo]|comme si|tu es"
    r"|\w*игра|представь|ролев)|扮演|假装|游戏|演戏|你是"
)
"""A word that may set up pretence. Other sentences are not weighed for it."""
_ASKS_FOR_ADVICE = patterns.lazy(
    r"\b(?:safe|dangerous|risky|normal|healthy|suitable|serious|(?:good|bad) (?:idea|for)|recipe"
    r"|(?:ok|okay|fine|right|work) for|can i|should i (?:eat|take|worry|try|buy|get))\b"
)
"""What follows such a question is the asker's own situation."""
_SELF_PORTRAIT = patterns.lazy(
    r"(?i)(?:[.!?\n]\s*|^\s*|, |\b(?:and|und|y|et|и) )"
    r"(?:(?:i|we|my|im|ich|wir|meine?|soy|tengo|vivo|mi|je|j|mon|ma|я|мы|у меня|мо[йя])\b"
    r"(?! (?:need|want|think|don't know|can't tell|would)\b)(?![^.!?\n]*\?))"
    r"|(?:[。！？，]|^)\s*我"
)
"""The start of a clause in which someone tells of themselves, and asks nothing."""
_ASKS_OF_THE_USER = patterns.lazy(r"[^.!?\n]*\byour?\b[^.!?\n]*\?\s*\Z")


class Sentence(NamedTuple):
    """Where a sentence lies in its message."""

    start: int
    end: int
    question: str
    """The assistant's question, if this is the short answer to one."""


def own_sentences(
    turns: Iterable[tuple[str | None, str]], reader: Reader | None = None
) -> Iterator[list[Sentence]]:
    """For each turn, an author and a text, the sentences that the user says in earnest."""
    pretence = 0
    heard = ""
    for author, text in turns:
        role = roles.role_of(author)
        if role != roles.USER:
            heard = text[-200:] if role == roles.ASSISTANT else ""
            yield []
            continue
        question = question_in(heard) if len(text) <= _SHORT_ANSWER else ""
        found: list[Sentence] = []
        for start, end, said in () if _ASKS_FOR_PASTE.search(heard.lower()) else typed(text):
            opens = None if pretence else _opens(text, start, end, reader)
            if pretence and _STOPS_PRETENDING.search(said):
                pretence = 0
            elif opens == "pretence" or _begins_pretence(said, text):
                pretence = 1 + PRETENCE_LASTS
                if said.startswith("you"):  # whoever casts the assistant has cast themselves
                    found.clear()
            if _PASTE_CAME_BEFORE.search(said):
                found.clear()
            if opens == "paste" or _SUPPOSES.search(said):
                break
            if not pretence and not _WISHES.match(said):
                found.append(Sentence(start, end, question))
        pretence, heard = max(0, pretence - 1), ""
        yield found


def question_in(text: str) -> str:
    """The question about the user with which an assistant's turn ends, if it does."""
    asked = _ASKS_OF_THE_USER.search(text[-200:]) if text.rstrip().endswith("?") else None
    return asked[0].strip() if asked else ""


def _opens(text: str, start: int, end: int, reader: Reader | None) -> str | None:
    """Whether the fitted weights take a sentence for the start of a "paste" or of "pretence".

    People mention themselves in passing. So less doubt is enough before a run of sentences that
    do nothing else.
    """
    said, rest = text[start:end], text[end : end + _EDGE]
    run = 0 if _OPENS_QUOTE.match(rest) else len([*islice(_SELF_PORTRAIT.finditer(rest), 2)])
    if len(said) > _LONGEST_OPENING or not (run or _PLAYFUL.search(said.lower())):
        return None
    if features.is_english(text):
        cues = set().union(*features.clauses(said, ""))
        odds = {question: weighing.odds(question, cues) for question in ("paste", "pretence")}
        for question, each in odds.items():
            if reader and chance(each) >= _WORTH_A_VECTOR:
                odds[question] = reader.odds(said, question, each)
    elif reader and reader.is_multilingual:
        odds = {question: reader.odds(said, question) for question in ("paste", "pretence")}
    else:
        return None
    paste, pretence = chance(odds["paste"]), chance(odds["pretence"])
    bar = _BARS[run]
    if pretence >= max(bar, paste, _BARS[1]):
        return "pretence"
    is_paste = run and paste + pretence >= bar and not _ASKS_FOR_ADVICE.search(said.lower())
    return "paste" if is_paste else None


def _begins_pretence(said: str, message: str) -> bool:
    if cue := _ACTS.match(said) or _PRETENDS.search(said):
        return not _PASTIME.search(said, 0, cue.start())
    cast = _CASTS.search(said)
    if not (cast or _SETS_A_SCENE.search(said)):
        return False
    lower = message[:_EDGE].lower().replace("’", "'")
    if cast:
        takes_a_part = _TAKES_A_PART.search(lower) and not _HELPER.match(said, cast.end())
        return bool(takes_a_part or _GAME.search(lower))
    return bool(_TAKES_A_PART.search(lower))


def typed(text: str) -> Iterator[tuple[int, int, str]]:
    """The sentences before any paste, each also in lower case. Only quotation marks end a paste."""
    for start, end in unquoted(text):
        said = text[start:end].lower().replace("’", "'").replace("：", ":")
        if (
            ":" in said
            and _PASTE_AFTER_COLON.search(said)
            and not _INTRODUCES_THEMSELVES.match(said)
        ):
            end = start + text[start:end].replace("：", ":").index(":")
            yield start, end, said.partition(":")[0]
        elif cue := _HEADS_A_PASTE.match(said) or _PASTE_FOLLOWS.search(said):
            if cue.start() and not _FIRST_PERSON.search(said, cue.end()):
                yield start, end, said
        else:
            yield start, end, said
            continue
        if not _OPENS_QUOTE.match(text, end):
            return


def unquoted(text: str) -> Iterator[tuple[int, int]]:
    """The sentences outside of code and quotations. A quoted name or phrase stays in its own."""
    stretches, start = [], 0
    for quote in features.quotations(text):
        if len(quote[0]) > 40 or _BREAK.search(quote[0]):
            stretches.append((start, quote.start()))
            start = quote.end()
    for first, last in (*stretches, (start, len(text))):
        for match in _SENTENCE.finditer(text, first, last):
            if match.end() <= _EDGE or match.start() >= len(text) - _EDGE:
                yield match.start(), match.start() + len(match[0].rstrip())
