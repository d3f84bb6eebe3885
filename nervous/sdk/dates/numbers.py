"""Numbers in digits, English words and Chinese characters: the patterns that find them, and their values."""

import re

_CARDINALS = (
    "one two three four five six seven eight nine ten "
    "eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
)
_ORDINALS = (
    "first second third fourth fifth sixth seventh eighth ninth tenth "
    "eleventh twelfth thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_WORDS = {
    **{word: value for value, word in enumerate(_CARDINALS.split(), 1)},
    **{word: value for value, word in enumerate(_ORDINALS.split(), 1)},
    **{word: value * 10 for value, word in enumerate(_TENS.split(), 2)},
    "twentieth": 20,
    "thirtieth": 30,
    "a": 1,
    "an": 1,
}
_CHINESE_DIGITS = {character: value for value, character in enumerate("零一二三四五六七八九")} | {"〇": 0, "两": 2}


def _any_of(words: str, limit: int | None = None) -> str:
    return "(?:" + "|".join(words.split()[:limit]) + ")"


CARDINAL = rf"(?:{_any_of(_TENS)}(?:[- ]{_any_of(_CARDINALS, 9)})?|{_any_of(_CARDINALS)})\b"
UP_TO_TWELVE = rf"{_any_of(_CARDINALS, 12)}\b"
ORDINAL = (
    rf"(?:\d\d?(?:st|nd|rd|th)|(?:twenty|thirty)[- ]?{_any_of(_ORDINALS, 9)}|twentieth|thirtieth|{_any_of(_ORDINALS)})"
)
_ONE_TO_NINE = "[一二三四五六七八九]"
_CHINESE_TENS = f"{_ONE_TO_NINE}?十{_ONE_TO_NINE}?"
CHINESE = rf"(?:[一两二三]百(?:{_CHINESE_TENS})?|{_CHINESE_TENS}|[零〇]?{_ONE_TO_NINE}|[两零〇])"


def value_of(text: str) -> int:
    """The value of text that one of the patterns above has matched, or of digits."""
    if digits := re.match(r"\d+", text):
        return int(digits[0])
    if "couple" in text:
        return 2
    if text.isascii():
        return sum(_WORDS[word] for word in re.findall(r"(?:twenty|thirty)|[a-z]+", text))
    if "百" in text:
        hundreds, _, rest = text.partition("百")
        return value_of(hundreds) * 100 + value_of(rest)
    if "十" in text:
        tens, _, ones = text.partition("十")
        return _CHINESE_DIGITS.get(tens, 1) * 10 + _CHINESE_DIGITS.get(ones, 0)
    return int("".join(str(_CHINESE_DIGITS[character]) for character in text))
