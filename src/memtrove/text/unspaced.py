"""What a query asks for in Chinese, Japanese, Korean or Thai, where no space ends a word.

Their terms are characters and pairs, or for Thai and its like triples. Here grammar is taken out,
and each term gets its share of a word.
"""

import re
from collections.abc import Iterator

from memtrove.text import patterns, stems, words

_SMALL_TALK = """
    你好 您好 大家好 早上好 晚上好 早安 晚安 再见 再見 拜拜 谢谢 謝謝 多谢 感谢 感謝 辛苦 好的 好吧
    没问题 没事 没关系 不客气 对不起 抱歉 明白 知道了 收到 不错 太好了 太棒了 回头聊 回头见 继续
    帮了大忙 最近怎么样 就这样 先这样 嗨 哈 嗯 哦 噢 嘿
    こんにちは こんばんは おはよう おやすみ ありがとう どうも さようなら またね すみません ごめん
    はい
    よろしく お疲れ 了解 元気 助かり 助かっ 大丈夫 お願い 分かりました わかりました なるほど
    안녕 고마워 고맙 감사 미안 죄송 알겠 좋아요 괜찮 수고 지내 ㅋ ㅎ
    สวัสดี ขอบคุณ ขอบใจ ขอโทษ สบายดี โอเค ลาก่อน ตกลง
"""
_GRAMMAR = """
    为什么 為什麼 什么时候 什么 什麼 怎么样 怎么 怎麼 怎样 如何 多少 多久 哪里 哪儿 哪裡 哪些 哪个
    是否 可以 能不能 应该 一下 一个 一些 一般 这个 那个 这样 时候 东西 关于 因为 所以 但是 如果
    还是 或者 已经 现在 自己 知道 记得 告诉 请问 帮我 解释 意思 来着
    的 了 吗 嗎 呢 吧 啊 呀 啦 嘛 是 在 我 你 您 他 她 它 们 們 这 這 那 和 与 就 都 也 很 太 把 被
    给 个 個 有 啥 哪 谁 誰 不 没 沒 还 又 才 着 请 几 一 要 该 对 从 去 得
    何 私 僕 彼女 彼 教え
    ทำไม อะไร ที่ไหน เมื่อไหร่ เมื่อไร อย่างไร ยังไง เท่าไหร่ เกี่ยวกับ ไหม ไหน ใคร กี่ ครับ ค่ะ คะ
    หน่อย ช่วย ฉัน เธอ เขา คุณ ของ ที่ เป็น คือ และ หรือ ได้ ให้ จะ แล้ว มาก ไม่ กับ อยู่ ว่า นี้
    นั้น ใน มี ถึง การ ความ
"""
_KOREAN_GRAMMAR = patterns.lazy(
    "(?:뭐|뭘|무엇|무슨|어디|언제|누구|어떤|어떻|얼마|있|없|알려|설명|대한|대해|그녀|정말|너무).*"
    "|(?:나|너|저|그|내|제|우리)[는은가의를도]?|누가|[왜몇잘좀수것줘이네응]|[했해하돼됐된되].?.?"
)
_KOREAN_ENDING = patterns.lazy(
    "(?<=.)(?:에서|에게|한테|으로|까지|부터|이야|이에요|예요|입니까|입니다|인가요|[은는이가을를에의도로와과])$"
)
_HANGUL = patterns.lazy("[\uac00-\ud7a3]")
_HIRAGANA = "\u3040-\u309f"
_KANA = patterns.lazy(f"[{_HIRAGANA}]")
_KATAKANA = patterns.lazy("[\u30a0-\u30ff]")
_KANA_WORD = patterns.lazy(
    f"(?<![{_HIRAGANA}])(?:[はがをにでとのも]|^)(?![しすさ][たてるれな])([{_HIRAGANA}]{{2,5}}?)(?=[はがを]|$)(?<![すかたいるのね])"
)
"""A noun in hiragana stands between particles."""


def _any_of(listed: str) -> str:
    return "|".join(sorted(listed.split(), key=len, reverse=True))


SMALL_TALK = patterns.lazy(_any_of(_SMALL_TALK))
IDLE = patterns.lazy(f"{_any_of(_SMALL_TALK + _GRAMMAR)}|[{_HIRAGANA}]")

_PAIR, _CHARACTER, _LONE_CHARACTER, _ACROSS = 0.55, 0.15, 0.5, 0.15
_SYLLABLES, _TRIPLE = 0.3, 0.4


def shares(run: str) -> Iterator[tuple[str, float]]:
    """The terms of an unbroken *run*, each with how much of a word it is. They may repeat."""
    if _HANGUL.match(run):
        yield from _korean(run)
        return
    kept = IDLE.sub(lambda idle: " " * len(idle[0]), run)
    if words.triples(run):
        for part in kept.split():
            triples = stems.of_word(part, ())
            yield from ((each, max(_TRIPLE, 1 / len(triples))) for each in triples)
        return
    for noun in _KANA_WORD.findall(SMALL_TALK.sub("。", run)):
        yield from ((pair, _SYLLABLES) for pair in _pairs(noun))
    for found in re.finditer(r"\S+", kept):
        for character in found[0]:
            if not _KATAKANA.match(character):
                yield character, _CHARACTER if len(found[0]) > 1 else _LONE_CHARACTER
        for pair in _pairs(found[0]):
            yield pair, _SYLLABLES if _KATAKANA.match(pair) else _PAIR
        # What was taken for grammar may be half of a word, as in 首都 and 食べる.
        start, end = found.span()
        edges = run[start - 1 : start + 1], run[end - 1 : end + 1]
        yield from ((pair, _ACROSS) for pair in edges if len(pair) == 2 and not _KANA.match(pair))


def _korean(word: str) -> Iterator[tuple[str, float]]:
    """Particles and endings follow the stem, so a word's start counts most."""
    if _KOREAN_GRAMMAR.fullmatch(word) or SMALL_TALK.match(word):
        return
    stem = _KOREAN_ENDING.sub("", word)
    yield word[0], _CHARACTER if len(stem) > 1 else _LONE_CHARACTER
    for at, pair in enumerate(_pairs(stem if len(stem) > 1 else word)):
        yield pair, _SYLLABLES if at else _PAIR


def _pairs(run: str) -> list[str]:
    return [run[at : at + 2] for at in range(len(run) - 1)]
