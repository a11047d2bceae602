"""What single words tell about a statement or a question, beyond its subject."""

import re

from muninn.text.kinship import MENTIONS_OF_OTHERS


class Cue:
    """The cues, one bit each. They are plain integers, since NumPy is slow with the members of an enum."""

    SELF = 1
    YOU = 2
    QUESTION = 4
    TIME = 8
    NUMBER = 16
    RECENT = 32
    ME = 64
    OTHERS = 128


_WORDS = {
    Cue.SELF: "i im ive my me mine myself we our us ich mein meine yo mi je mon eu meu я मैं मेरा मेरी انا 我 私",
    Cue.ME: "i me we us",
    Cue.OTHERS: MENTIONS_OF_OTHERS,
    Cue.YOU: "you your yours u ur youre du dein tu vous usted voce ты вы आप तुम انت 你 您",
    Cue.TIME: """
        yesterday today tonight tomorrow ago last next recently since week weeks weekend month months year
        years monday tuesday wednesday thursday friday saturday sunday january february march april june july
        august september october november december 昨天 今天 明天 上周 下周 去年 今年 昨日 今日 明日
        前天 后天 昨晚 周末 星期 明年 月 号""",
    Cue.NUMBER: """
        two three four five six seven eight nine ten eleven twelve twenty hundred thousand twice
        两 二 三 四 五 六 七 八 九 十 百 千 万""",
    Cue.RECENT: "latest newest recent recently lately current currently now nowadays 最近 最新 现在 目前",
}
_CUES = {
    word: sum(cue for cue, table in _WORDS.items() if word in table.split())
    for word in " ".join(_WORDS.values()).split()
}

_UNMARKED = re.compile(
    r"(?:(?:so|and|but|oh|hey),? )?(?:(?:wh(?:at|ere|en|o|y|ich)|how)(?:'?s| (?:is|are|was|were|do|does|did"
    r"|have|has|about|kind|time|many|much|long))|(?:do|did|are|were|have|can|could|would|will) (?:you|u))\b"
    r"|.*(?:[吗嗎]|什么|什麼|怎么|怎麼|哪[儿里裡个]|多少|多久|[谁誰啥]|ですか|ますか)"
)
_SHORT = 100
"""In characters. Only a short message is likely to be a single question."""


def asks_unmarked(folded: str) -> bool:
    """Whether a short text is a question without its mark, as is usual in a messenger."""
    return len(folded) < _SHORT and not folded.endswith((".", "!", "。")) and bool(_UNMARKED.match(folded))


def cues_of(word: str) -> int:
    """The cues of a folded word."""
    return Cue.NUMBER if word.isdigit() else _CUES.get(word, 0)
