"""Rules for things that happen again, such as “every other Tuesday at 9am”. docs/dates.md lists what can be typed.

Nothing here keeps time. A caller stores the rule and the next due time, and compares that with its own clock.
"""

from nervous.sdk.repeats.parsing import parse_repeat
from nervous.sdk.repeats.repeat import Repeat

__all__ = ["Repeat", "parse_repeat"]
