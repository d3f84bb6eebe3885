"""Removes the differences of spelling that don't change a date: case, full-width forms and traditional characters."""

import unicodedata

# Only the characters that the grammars and quick add look for.
_VARIANTS = str.maketrans(
    "後週禮個號點時鐘鍾兩這來內間過現當無線從開於為遲約計預費見電話買還發給辦寫讀學習記報參繳訂戶態數緊級優複復節結終隻夠與舊農曆換練聖誕勞動國慶陰對兒車應會俩倆’‘–—〜",
    "后周礼个号点时钟钟两这来内间过现当无线从开于为迟约计预费见电话买还发给办写读学习记报参缴订户态数紧级优复复节结终只够与旧农历换练圣诞劳动国庆阴对儿车应会两两''--~",
)


def fold(text: str) -> str:
    """Returns text of the same length, so that a position in the result is a position in the original too."""
    return "".join(map(_folded, text)).translate(_VARIANTS)


def tidy(text: str) -> str:
    """Folds a whole field, in which positions don't matter."""
    return fold(" ".join(unicodedata.normalize("NFKC", text).split()))


def is_chinese(text: str) -> bool:
    return any("一" <= character <= "鿿" for character in text)


def _folded(character: str) -> str:
    plain = unicodedata.normalize("NFKC", character).lower()
    return plain if len(plain) == 1 else character
