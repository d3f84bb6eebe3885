"""Meetings that only their title marks as cancelled.

Outlook keeps a cancelled meeting in the calendar, still CONFIRMED. It marks the time free, and puts a word and
a colon before the title, in the organiser's language. People who cancel by hand often write a dash instead.
"""

import re

from nervous.plugins.calendar.ics.lines import Properties

_PREFIX = re.compile(
    r"(?:\[[^\]]{1,20}\]\s*|fwd?:\s*){0,3}"  # a mail server's tag, or a forwarding
    r"(?:cancell?ed(?: event)?|abgesagt|storniert|annulée?|cancelad[oa]|cancel·la(?:t|da)"
    r"|annullat[oa]|geannuleerd"
    r"|inställ[td]|avbokat|annulleret|aflyst|avlyst|peruutettu|peruttu|anulowan[eo]|odwołan[eo]|zrušen[oé]"
    r"|lemondva|visszavonva|anulată?|otkazano|preklicano|[iİı]ptal edildi|ακυρώθηκε|отменен[оа]?|скасовано"
    r"|dibatalkan|đã hủy|ยกเลิกแล้ว|בוטלה?|מבוטלת?|تم الإلغاء|已取消|取消|キャンセル(?:済み)?|取り消し|취소됨)"
    r"(?:\s*[:：–—]|\s+-|-(?![a-z]))",  # a colon or a dash, but not the hyphen of "Cancelled-flight refund"
    re.IGNORECASE,
)


def has_cancelled_prefix(title: str) -> bool:
    return bool(_PREFIX.match(title))


def could_be_cancelled_meeting(lines: Properties) -> bool:
    """Whether the event looks like a meeting: it has guests, or is timed and marked free.

    A person can type the same prefix on a reminder of their own, which must stay in the brief.
    """
    status = lines.text("X-MICROSOFT-CDO-BUSYSTATUS").upper()
    if lines["ATTENDEE"] or (status and lines["ORGANIZER"]):
        return True
    # A published Outlook calendar names neither guests nor organiser.
    if status != "FREE" and lines.text("TRANSP").upper() != "TRANSPARENT":
        return False
    return "T" in lines.text("DTSTART").upper() and lines.text("X-MICROSOFT-CDO-ALLDAYEVENT").upper() != "TRUE"
