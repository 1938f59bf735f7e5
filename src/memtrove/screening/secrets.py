"""Finds credentials in text by their shape, or by their label.

Randomness alone is never a sign, so commit hashes, UUIDs and checksums are left as they are.
"""

import functools
import re
import string
from collections.abc import Iterable
from typing import NamedTuple

from memtrove.text import credentials, patterns

_WORD_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-F]{2}))"
"""A word may also follow an escape, as in a JSON string or a URL."""
_IS = r"""\\?["'`]?\s{0,8}(?:[:=]|is)\s{0,8}\\?["'`]?"""
_NOT_WORDS = r"(?=[\w-]{0,64}?[A-Za-z0-9]{20})"
"""Tells a token from a long name with hyphens, such as a branch's."""

# Each pattern has one group, which is the secret. None takes a quote or half of an escape, so
# JSON stays valid when it is masked. Each is bounded or cannot fail late, so a scan is linear.
_TOKENS = {
    "Anthropic key": r"(sk-ant-[a-z]{2,8}\d\d-[\w-]{20,})",
    "API key": rf"(sk-(?:(?:proj|svcacct|admin)-[\w-]{{40,}}|{_NOT_WORDS}[\w-]{{32,}}))",
    "Atlassian token": r"(ATATT3[\w=-]{50,})",
    "AWS key": r"((?-i:AKIA|ASIA)[A-Z0-9]{16})\b",
    "AWS secret": rf"(?i:secret_?access_?key|aws_secret_key){_IS}([A-Za-z0-9/+]{{40}})(?![\w/+])",
    "Azure key": r"(?:Account|SharedAccess)Key=([A-Za-z0-9/+]{40,}=*)",
    "Databricks token": r"(dapi[0-9a-f]{32})\b",
    "DigitalOcean token": r"(do[opr]_v1_[0-9a-f]{64})",
    "Docker token": r"(dckr_[op]at_[\w-]{24,})",
    "GitHub token": r"(gh[opsur]_[A-Za-z0-9]{30,}|github_pat_\w{50,})",
    "GitLab token": r"(gl(?:pat|dt|rt|ptt|oas)-[\w-]{20,}(?:\.\w\w\.\w{7,})?)",
    "Google key": r"(AIza[\w-]{35,}|GOCSPX-[\w-]{28,}|ya29\.[\w.-]{30,}[\w-])",
    "Groq key": r"(gsk_[A-Za-z0-9]{40,})",
    "Hugging Face token": r"(hf_[A-Za-z0-9]{30,})",
    "JWT": r"(?<![_-])(eyJ[\w-]{8,}+\.[\w-]{2,}+(?:\.[\w-]+){1,3})",
    "LangSmith key": r"(lsv2_(?:pt|sk)_\w{32,})",
    "Linear key": r"(lin_api_[A-Za-z0-9]{32,})",
    "memtrove token": r"(memtrove_[0-9a-f]{12}_[0-9a-f]{64})",
    "Notion token": r"(ntn_[A-Za-z0-9]{40,})",
    "npm token": r"(npm_[A-Za-z0-9]{36,})",
    "Perplexity key": r"(pplx-[A-Za-z0-9]{40,})",
    "PyPI token": r"(pypi-AgE[\w-]{50,})",
    "SendGrid key": r"(SG\.[\w-]{20,24}\.[\w-]{40,})",
    "Shopify token": r"(shp(?:at|ca|pa|ss)_[0-9a-fA-F]{32,})",
    "Slack token": r"((?:xox[abeprs]|xapp)-\d[A-Za-z0-9-]{18,})",
    "Stripe key": r"([rs]k_(?:live|test)_[A-Za-z0-9]{16,}|whsec_[A-Za-z0-9/+]{24,})",
    "Supabase key": r"(sbp_[0-9a-f]{40}|sb_secret_[\w-]{20,})",
    "Telegram token": r"(?:bot)?(\d{8,10}:AA[\w-]{33,})",
    "Vault token": r"(hv[bs]\.[\w-]{24,})",
    "webhook": r"(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/([\w/-]{30,})",
    "xAI key": r"(xai-[A-Za-z0-9]{40,})",
}

_KEY_LABEL = r"[A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)?-----"
_KEY_GAP = r"(?>[\s>#]|\\{1,2}[nr])"
_KEY_HEADER = r"""[A-Za-z-]{4,16}: [^\r\n"'\\]{1,80}"""
_PRIVATE_KEY = (
    rf"(-----BEGIN {_KEY_LABEL}(?:{_KEY_GAP}*+{_KEY_HEADER}){{0,4}}"
    rf"(?>{_KEY_GAP}*+[A-Za-z0-9/+=]{{16,}}+)++"  # A key that was cut short has no last line.
    rf"(?:(?:{_KEY_GAP}*+[A-Za-z0-9/+=]++){{0,2}}{_KEY_GAP}*+-----END {_KEY_LABEL})?)"
)
_NO_PASSWORD = r"(?!\d+[/?#,)]|\$[{(]|\$[A-Z_]+[@/]|[{%]\(?[{a-z_]+[})]|(?:\*+|password)@)"
"""A port, or a placeholder such as `${PASSWORD}`."""
_URL_PASSWORD = (
    rf"""://[^\s:/"'<>\[\\]{{0,256}}:{_NO_PASSWORD}"""
    r"""([^\s@"<>\\]{1,512}+(?:@[^\s/@"<>\\,]{0,64}(?=@)){0,8})(?<!/)@(?!sha256:)"""
)
_TOKEN_CHARACTERS = f"{string.ascii_letters}{string.digits}_/+=.-".encode()
_RUNS = bytes.maketrans(_TOKEN_CHARACTERS, b"x" * len(_TOKEN_CHARACTERS))
_SHORT_NAME = patterns.lazy(r"[\w.-]{0,19}")
"""As most authors, threads and topics are: too short for a shape, and with no room for a label."""
_BEFORE_A_DIGIT = patterns.lazy(r"(?<!\S)[a-z](?=\S*\d)")
_KINDS = (*_TOKENS, "private key", "password")


class Secret(NamedTuple):
    """What kind of secret stands where in a text."""

    kind: str
    start: int
    end: int


def find(text: str, *, label: str = "", any_case: bool = False) -> list[Secret]:
    """The secrets in *text*, in order.

    *label* is the key that the text stands under. *any_case* is for text that was lower-cased.
    """
    if not label and _SHORT_NAME.fullmatch(text):
        return []
    found = []
    # Every shape has one of these signs. Most texts have none, which is quick to tell.
    has_run = b"x" * 20 in text.encode("ascii", "replace").translate(_RUNS)
    has_sign = has_run or "://" in text or "-----" in text
    for match in _pattern(any_case).finditer(text) if has_sign else ():
        group = match.lastindex or 0
        found.append(Secret(_KINDS[group - 1], *match.span(group)))
    found += map(Secret._make, (*credentials.under(label, text), *credentials.find(text)))
    if any_case:  # A password is told from a word by its capitals too, which it may have had.
        found += map(Secret._make, credentials.find(_BEFORE_A_DIGIT.sub(_upper, text)))
    if not found:
        return found
    merged: list[Secret] = []
    for secret in sorted(found, key=lambda each: each.start):
        if merged and secret.start < merged[-1].end:
            merged[-1] = merged[-1]._replace(end=max(merged[-1].end, secret.end))
        else:
            merged.append(secret)
    return merged


def masked(text: str, found: Iterable[Secret] | None = None) -> str:
    """*text* with a note such as `[masked JWT]` in the place of each secret that is *found*."""
    parts: list[str] = []
    done = 0
    for secret in find(text) if found is None else found:
        parts += text[done : secret.start], f"[masked {secret.kind}]"
        done = secret.end
    # A secret that ran straight into another one shows only now.
    return masked("".join([*parts, text[done:]])) if parts else text


def _upper(match: re.Match[str]) -> str:
    return match[0].upper()


@functools.cache
def _pattern(any_case: bool) -> re.Pattern[str]:
    tokens = f"{_WORD_START}(?:{'|'.join(_TOKENS.values())})"
    flags = re.ASCII | (re.IGNORECASE if any_case else 0)
    return re.compile("|".join([tokens, _PRIVATE_KEY, _URL_PASSWORD]), flags)
