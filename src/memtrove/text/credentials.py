"""Finds a secret that has no shape of its own by its label, as in `DB_PASSWORD=hunter2`.

The surer the label and the way it is written, the less the value has to look like a secret.
"""

import re
from collections.abc import Iterator
from enum import IntEnum

from memtrove.text.patterns import lazy


class _Needs(IntEnum):
    """What a value must look like to be taken for a secret. Each includes those before it."""

    ANYTHING = 0
    WORD = 1
    """No spaces."""
    MIXED = 2
    """A digit or a symbol."""
    COMPLEX = 3
    """Eight characters of three classes."""
    RANDOM = 4


_SIGNS = ("pass", "pw", "secret", "token", "key", "auth", "credential")
_SUFFIX = r"(?:[_-]?(?:base|value|prod|production|staging|dev|test|live|old|new|\d{1,2})){0,2}"
_QUOTE = r"""\\?["'`]"""
_LABEL = lazy(
    r"(?P<word>(?:pass(?:word|wd|phrase)?|pwd?|secret|token|key|auth(?:orization)?"
    rf"|credential)s?){_SUFFIX}(?:"
    rf"(?P<pair>{_QUOTE}?,?(?:\s|\\n){{1,40}}{_QUOTE}?value{_QUOTE}?[:=] ?)"  # Kubernetes
    rf"|(?:{_QUOTE}\]?|\*\*)?(?P<sign>"
    r"(?:: ?&?(?:str|string|SecretStr))?[ \t]{0,24}(?::=|=>|=(?!=))[ \t]{0,24}"
    r"| ?[:\uff1a](?!:)(?:\*\*)?[ \t]{0,24})"
    r"|(?P<tag>>)(?=[^<\s]{1,256}</)"
    rf"|(?P<call>{_QUOTE}, ?|\()(?={_QUOTE})"
    r"|(?P<said>(?: (?:for|of|to)(?: [\w.@-]{1,32}){1,3}?)? (?:is|was)(?: now)?:? )"
    r"| )",
    re.IGNORECASE | re.ASCII,
)
_NAME_BACKWARDS = lazy(r"[\w.-]*+(?:\{\$)?", re.ASCII)
_WORDS = lazy(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_BARE = (
    r"(?>[^\s\"'`<\\;&,\u2018-\u2026\u3000-\uffff]|(?<=\w)'(?=\w)|<(?!/?\w{1,16}/?>)"
    r"|\\(?![\"'\\/bfnrtu])|[;&,](?![\w.-]{1,32}(?: \w{1,16}){0,2}=))++"
)
"""It ends before the next setting of a URL or a connection string, and before an escape."""
_VALUE = lazy(
    r'[bru]?(?:\\"((?>[^"\\\n]|\\[^"\n])*+)\\"|"((?>[^"\\\n]|\\.)*+)"'
    r"|'((?>[^'\"\\\n]|\\.|(?<=\w)\"(?=\w))*+)'|`([^`\"\n]*+)`|\u201c([^\u201c\u201d\"\n]*+)\u201d)"
    rf"|(?P<bare>{_BARE})"
)
_SCHEME = lazy(rf"{_QUOTE}?(?:bearer|basic|token|bot|api-?key) +", re.IGNORECASE)
_LINE_END = lazy(r"[ \t]{0,24}(?:[\r\n#]|\\[rn]|\"?$)")
_OWN = lazy(r"(?i)\b(?:my|our) (?:[\w-]+ )?$")
_CLAUSE_END = lazy(r"[.,;]|. ?(?:$|[\r\n(-]|\\[rn\"]|\"|and |but )")
"""From a value's last character on. "My password is 12characters long" tells none."""
_LONG = 256
"""No label is looked for inside a longer value, which keeps a scan linear."""

_ARGUMENT = r"""["']?(?P<password>[^\s"'`\\]++)"""
_PHRASES = {
    "bearer": lazy(r"\b(?i:bearer) +(?P<token>[\w.~+/=-]++)", re.ASCII),
    "cookie": lazy(r"(?i:sess\w{0,8}|\bsid)=(?P<cookie>[\w.%+/=-]++)", re.ASCII),
    "curl ": lazy(rf"curl [^\n]{{0,200}}?(?<!\S)(?:-u|--user) ?[\"']?[\w.@-]{{0,64}}:{_ARGUMENT}"),
    "mysql": lazy(rf"\bmysql\w{{0,8}} [^\n]{{0,200}}?(?<!\S)-p{_ARGUMENT}"),
    "sshpass": lazy(rf"\bsshpass -p ?{_ARGUMENT}"),
    "identified by": lazy(rf"\b(?i:identified by) (?='){_ARGUMENT}"),
    "password '": lazy(rf"\b(?i:(?:with|encrypted|login) password) (?='){_ARGUMENT}"),
}
"""Headers, commands and SQL, each under what a text must hold for it to be worth trying."""
_ALL_SIGNS = (*_SIGNS, *_PHRASES)

# Labels, as lower-case words that are joined by spaces.
_PASSWORD = lazy(r"(?:pass(?:word|wd|phrase)|\w (?:pass|pwd?)|^pwd)$")
_SURE = lazy(
    r"(?:\w ?secret|(?:api|access|secret|private|signing|encryption|master|auth|app) ?key"
    r"|(?:api|access|auth|refresh|bearer|bot|secret|private) ?token)$"
)
_LIKELY = lazy(
    r"(?:secret|token|password|credential|(?:api|secret|subscription|license|client|account) ?key"
    r"|\b(?:pass|pw|auth|authorization))s?$"
)
_HARMLESS = lazy(
    r"\b(?:(?:page|next|continuation|sync|cursor|cancellation|idempotency|pad|eos|bos|unk) ?token"
    r"|(?:public|pub|publishable|site|primary|foreign|sort|partition|cache|object|idempotency"
    r"|routing|storage|gpg|s) (?:api )?key|(?:hashed|existing) (?:password|secret)"
    r"|(?:first|second|last|render|proxy|fastcgi|uwsgi|multi|single|must|low|high) pass)s?$"
)

_REFERENCE = lazy(
    r"""[\s"')\],;]|[+.].*[+.]$"""  # the quote closed a string, as in "password=" + x + "&"
    r"|\$(?:[{(]|\w+(?:$|[$:\[./]|->))|#?\{|<[^>]*(?:>|$)$|<[%?]|%(?:\w+%$|\(|[sdv]$)|\(\("
    r"|\[[A-Za-z_ -]*(?:\]|$)|(?:ENC)?\[[A-Z]|[*&!@:?]+[A-Za-z_]*$|__\w+__$|--?[a-z-]+$"
    r"|(?:[~.]*|[A-Z]:)[/\\]+[A-Za-z_.-]+(?:[/\\]|$)|[\w+]+://|(?:arn|env|file|vault|ssm):"
    r"|[(\w./-]+\.(?:pem|key|json|txt|p12|env|ya?ml)$|(?:projects|secrets?)/"
    r"|[A-Z][A-Z\d]*(?:_[A-Z]+\d?)+$"  # a variable's name
    r"|(?i:sha-?\d+|md5|pbkdf2\w*|scrypt|bcrypt|argon2\w*|scram|aes-?\d+)(?:[:$-]|$)|base64(?:-|$)"
    r"|\d+(?:[.:/+-]+\d*)+$|\d+(?:-[a-z]+|[smhd]|ms|days?|chars?|bits?)$"
)
_BLANKED = lazy(r"\[masked|\$\{|\{\{|\.\.\.|…|\*\*\*|•|[xX]{4}|(?:\b|_)(?:xxx|XXX)\b")
_CALL = lazy(r"[A-Za-z_][\w.:>?!-]*[(\[<{](?:.*(?:[()\[\]>},;=]|[)\]]\.\w+))?$")
_IDENTIFIER = lazy(r"[A-Za-z_]\w*(?:(?:[?!]?\.|->|::)[A-Za-z_]\w*)*!?$")
_NAMED = lazy(r"(?i:pass|secret|token|key|auth|credential)|(?<![A-Za-z])(?:pw|PW)|Pw|(?i:pwd|pw$)")
_STAND_INS = lazy(
    r"\b(?:your\w*|example|sample|placeholder|change ?(?:me|it|this)|replace|insert|enter|here"
    r"|redacted|dummy|fake|todo|tbd|must|should|required|invalid|incorrect)\b"
)
_PASSPHRASE = lazy(r"(?!.*(?:your|pass|change|replace))(?:\w+ ){4}")
"""Among five words or more, any may happen to be a stand-in."""
_FILLER = lazy(
    r"(?>(?:pass(?:word|wd|phrase)?|pwd?|secret|token|key|api|access|auth|client|my|the|a|new|old"
    r"|db|user|some|current|confirm|value|data|text|input|name|str(?:ing)?|bytes|int|bool(?:ean)?"
    r"|any|true|false|yes|no|on|off|none|null|nil|undefined|empty|blank|not|set|unset|n|optional"
    r"|(?:en|dis)abled|hidden|hashed|encrypted|unchanged|unknown|same|default|auto|prompt|ask"
    r"|expired|missing|reset|rotated|changed|forgotten|ok|test|await|lambda"
    r"|authentication|authorization|credentials|based|header|scheme|encoded|jwt)(?: |$))++$"
)
_RANDOM_RUN = lazy(r"(?=[A-Za-z]{0,15}\d)[A-Za-z\d]{16}|[a-z]{24}|[A-Z]{24}")
_JUMPS = lazy(r"[A-Za-z]\d|\d[A-Za-z]|[a-z][A-Z](?![a-z]{2})")
_CLASSES = (str.islower, str.isupper, str.isdigit, "!#$%&*+=?@^~".__contains__)


def find(text: str) -> Iterator[tuple[str, int, int]]:
    """The kind, start and end of each labelled secret in *text*, in no order."""
    lowered = text.encode("ascii", "replace").decode().lower()  # of the same length
    if not any(map(lowered.__contains__, _ALL_SIGNS)):
        return
    for sign, pattern in _PHRASES.items():
        for phrase in pattern.finditer(text) if sign in lowered else ():
            kind = phrase.lastgroup or ""
            value = phrase[kind].rstrip(".")
            if _is_secret(value, kind, _Needs.WORD if kind == "password" else _Needs.RANDOM):
                yield kind, phrase.start(kind), phrase.start(kind) + len(value)
    starts = []
    for sign in _SIGNS:  # many times quicker than a pattern's search
        start = -1
        while (start := lowered.find(sign, start + 1)) >= 0:
            starts.append(start)
    yield from _after_labels(text, sorted(starts))


def _after_labels(text: str, starts: list[int]) -> Iterator[tuple[str, int, int]]:
    position = 0
    for place in starts:
        if place < position or not (label := _LABEL.match(text, place)):
            continue
        before = text[max(0, label.start() - 48) : label.start()].replace("\\n", "\n")
        name = _NAME_BACKWARDS.findall(before[::-1])[0][::-1] + label["word"]
        before = before[: len(before) + len(label["word"]) - len(name)]
        spoken = " api " if before.lower().endswith(("api ", "secret ", "access ")) else ""
        kind, needs = _meaning(spoken + name)
        if not kind or name.startswith("${"):
            continue
        scheme = name.lower().endswith("authorization") and _SCHEME.match(text, label.end())
        if not (found := _VALUE.match(text, (scheme or label).end())):
            continue
        start, end = found.span(found.lastindex or 0)
        needs = _Needs.WORD if scheme else max(needs, _needed_after(label, name, before, found))
        if found["bare"]:
            end = start + len(found["bare"].rstrip(".,;:)]}&") or ".")
            if _is_code(found["bare"], text[start:end], label, name):
                needs = _Needs.RANDOM
            if _CALL.match(found["bare"][:_LONG]) or _BLANKED.search(found["bare"]):
                end = start
        if _is_secret(text[start:end], kind, needs):
            yield kind, start, end
            position = end
        elif len(found[0]) > _LONG:
            position = found.end()


def under(name: str, value: str) -> Iterator[tuple[str, int, int]]:
    """As `find`, for a *value* that stands under the key *name* in a mapping."""
    if not name or not any(map(name.lower().__contains__, _SIGNS)):
        return
    label = _LABEL.search(f"{name[-_LONG:]}=\0")
    while label and not label.string.startswith("\0", label.end()):
        label = _LABEL.search(label.string, label.end("word"))
    if label:
        kind, needs = _meaning(label.string[: label.end("word")])
        start = 0
        if name.lower().endswith("authorization") and (scheme := _SCHEME.match(value)):
            start, needs = scheme.end(), _Needs.WORD
        if kind and _is_secret(value[start:], kind, needs):
            yield kind, start, len(value)


def _meaning(name: str) -> tuple[str, _Needs]:
    """The kind of secret that *name* stands for, if any, and how sure a sign it is."""
    words = " ".join(_WORDS.findall(name)).lower()
    is_variable = name.isupper() and "_" in name
    kind = next((each for each in ("key", "token") if each in words[-6:]), "secret")
    if _HARMLESS.search(words):
        return "", _Needs.RANDOM
    if _PASSWORD.search(words):
        return "password", _Needs.ANYTHING
    if name == "PASS":  # which may also count tests
        return "password", _Needs.COMPLEX
    if _SURE.search(words) or (name.isupper() and words.endswith(("secret", "token"))):
        return kind, _Needs.ANYTHING if is_variable and kind == "secret" else _Needs.WORD
    if words == "secret":
        return kind, _Needs.MIXED
    return kind if _LIKELY.search(words) or (is_variable and kind == "key") else "", _Needs.RANDOM


def _needed_after(label: re.Match[str], name: str, before: str, value: re.Match[str]) -> _Needs:
    """How surely the way of writing makes *value* the label's own, and not the sentence's."""
    sign, is_quoted = label["sign"] or "", not value["bare"]
    if label["pair"] or label["tag"] or (sign and is_quoted and not value[0].startswith("`")):
        return _Needs.ANYTHING
    if label["said"]:
        is_told = _OWN.search(before) and _CLAUSE_END.match(value.string, value.end() - 1)
        return _Needs.MIXED if is_quoted or is_told else _Needs.COMPLEX
    if label["call"]:
        return _Needs.MIXED if "(" in before[-3:] + label["call"] else _Needs.RANDOM
    if not sign:  # only a space
        if name.startswith("--") or before.endswith(("ENV ", "setx ")):
            return _Needs.WORD if is_quoted else _Needs.MIXED
        return _Needs.COMPLEX if name.lower() == "password" else _Needs.RANDOM
    if sign == "=":
        return _Needs.WORD
    if sign == ":":
        return _Needs.MIXED if "pass" in name.lower() else _Needs.RANDOM
    starts_line = not before.rpartition("\n")[2].strip(" \t-")
    is_alone = starts_line and _LINE_END.match(value.string, value.end())
    is_caption = name.istitle() and name != "Password"
    return _Needs.WORD if is_alone and not is_caption else _Needs.MIXED


def _is_code(written: str, value: str, label: re.Match[str], name: str) -> bool:
    """Whether an unquoted *value* names a variable. *written* has its closing punctuation."""
    if not _IDENTIFIER.match(value):
        return False
    has_digit = any(map(str.isdigit, value))
    is_named = bool(_NAMED.search(value))
    if "." in value or "->" in value or "::" in value:
        return is_named or not has_digit
    is_argument = written.endswith((",", ")", "}"))
    if label["sign"] == "=" and not is_argument and (name.isupper() or "_" not in value):
        return False
    if has_digit:
        return is_named and (is_argument or "=" in (label["sign"] or ""))
    return is_argument or is_named or "_" in value


def _is_secret(value: str, kind: str, needs: _Needs) -> bool:
    """Whether *value* looks as much like a secret as is needed, and is no placeholder."""
    if len(value) < (4 if kind == "password" else 8) or _BLANKED.search(value):
        return False
    value = value[:_LONG]
    if _REFERENCE.match(value) or not any(map(str.isalnum, value)):
        return False
    words = " ".join(_WORDS.findall(value)).lower()
    has_digit, has_space = any(map(str.isdigit, value)), " " in value
    is_passphrase = kind == "password" and not has_space and _PASSPHRASE.match(words)
    stands_in = _STAND_INS.search(words) and not is_passphrase
    if (has_space or not has_digit) and (stands_in or _FILLER.match(words)):
        return False
    if has_space:  # A phrase, unless it reads like a form's caption or message.
        return needs == _Needs.ANYTHING and not (value[0].isupper() and not has_digit)
    if len(value) >= 16 and (_RANDOM_RUN.search(value) or len(_JUMPS.findall(value)) >= 4):
        return True
    classes = [any(map(test, value)) for test in _CLASSES]
    if needs == _Needs.COMPLEX:
        return kind == "password" and len(value) >= 8 and has_digit and sum(classes) >= 3
    if needs == _Needs.MIXED:
        return has_digit or any(map(_CLASSES[-1], value.strip("!?*")))
    return needs <= _Needs.WORD
