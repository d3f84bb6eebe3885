"""Finds the links that join a call, and recognises locations that name a call instead of a place."""

import base64
import re
import string
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple
from urllib.parse import unquote

from nervous.plugins.calendar.brief.patterns import lazy_compile

# The properties in which a calendar declares an event's call.
CALL_PROPERTIES = ("CONFERENCE", "X-GOOGLE-CONFERENCE", "X-MICROSOFT-SKYPETEAMSMEETINGURL")
# The host may hold no "@" or backslash, which would make a link go elsewhere than it seems to.
WEB_ADDRESS = lazy_compile(
    r"""https?://([\w.-]++)(?::\d++)?(?![@\\:])([/?#][^\s<>"'\\\u3000-\u303f\uff00-\uffef]*+)?""",
    re.IGNORECASE | re.ASCII,
)
# Mail filters and redirectors, each with the real address as its group.
_WRAPPER = lazy_compile(
    r"https?://(?:[\w.-]{1,40}\.safelinks\.protection\.(?:outlook\.com|office365\.us)|(?:www\.)?google\.[a-z.]{2,6}"
    r"|linkprotect\.cudasvc\.com|l\.facebook\.com|slack-redir\.net|[\w.-]{1,40}\.trendmicro\.com(?::443)?)"
    r"/[^?]*+\?(?:[^&]*+&)*?(?:url|q|a|u)=(?P<escaped>http[^&]++)"
    r"|https://urldefense\.(?:proofpoint\.)?(?:com|us)/(?:v3/__(?P<plain>.+?)__;|v2/url\?u=(?P<dashed>[^&]++))"
    r"|https://secure-web\.cisco\.com/[^/]++/(?P<last>http.++)",
    re.IGNORECASE,
)
_DEEPEST_WRAPPING = 4
_BASE64_DIGITS = string.ascii_uppercase + string.ascii_lowercase + string.digits + "-_"
_WITHOUT_SCHEME = lazy_compile(r"(?<![^\s(（:：])(?=(?:[a-z\d-]++\.){1,4}[a-z]{2,4}/\w)")
# By domain: the service's name, and how the path of a meeting begins.
_SERVICES = {
    "meet.google.com": ("Google Meet", r"/\w"),
    **dict.fromkeys(("zoom.us", "zoom.com", "zoomgov.com", "zoom.com.cn", "zoom-x.de"), ("Zoom", r"/(?:j|my|s|w|wc)/")),
    **dict.fromkeys(
        ("teams.microsoft.com", "teams.microsoft.us", "teams.live.com", "teams.cloud.microsoft", "microsoftonline.cn"),
        ("Teams", r"/(?:l/meetup-join|meet)/"),
    ),
    **dict.fromkeys(("webex.com", "webex.com.cn"), ("Webex", r"/(?:meet/|join/|wbxmjs/|.*j\.php)")),
    **dict.fromkeys(("meet.jit.si", "8x8.vc"), ("Jitsi", r"/\w")),
    **dict.fromkeys(("meet.goto.com", "gotomeet.me"), ("GoTo Meeting", r"/\w")),
    "gotomeeting.com": ("GoTo Meeting", r"/join/"),
    "gotowebinar.com": ("GoTo Webinar", r"/join/"),
    "whereby.com": ("Whereby", r"/\w"),
    "facetime.apple.com": ("FaceTime", r"/join"),
    "join.skype.com": ("Skype", r"/\w"),
    "chime.aws": ("Amazon Chime", r"/\d"),
    "v.ringcentral.com": ("RingCentral", r"/join/"),
    "app.slack.com": ("Slack", r"/huddle/"),
    "call.whatsapp.com": ("WhatsApp", r"/\w"),
    "signal.link": ("Signal", r"/call/"),
    "doxy.me": ("Doxy.me", r"/\w"),
    "meeting.tencent.com": ("Tencent Meeting", r"/\w"),
    "voovmeeting.com": ("VooV Meeting", r"/dm/"),
    "vc.feishu.cn": ("Feishu", r"/j/"),
    "larksuite.com": ("Lark", r"/j/"),
    "meeting.dingtalk.com": ("DingTalk", r"/\w"),
    "work.weixin.qq.com": ("WeCom", r"/webapp/tm/"),
}
# A service that isn't listed is known by the words just before its link, or by the link's own shape.
_INVITES_TO_JOIN = lazy_compile(
    r"(?:\bjoin(?: (?:the|this|our|my|your|us))?(?: (?:video|online|virtual))?"
    r"(?: (?:meeting|call|webinar|session|class|visit|consultation|online|here|now|link|url|at|via)){0,3}"
    r"|\b(?:video|meeting|call|webinar|conference|joining)(?: call)?[ -]?(?:link|url)|\bvideo(?: call)?(?=:)"
    r"|beitreten|teilnehmen|einwahllink|rejoindre la \w++|lien (?:de (?:la )?)?(?:visio\w*+|connexion|réunion)"
    r"|unirse a la \w++|enlace (?:de|a) la (?:reunión|videollamada)|(?:会议|會議|视频|直播"
    r"|上课)(?:链接|連結)|入会\w{0,2}|加入会议)"
    r"[\s:：(<（-]*+$",
    re.IGNORECASE,
)
_LOOKS_LIKE_A_CALL = lazy_compile(r"https?://(?:(?:meet|jitsi|bbb|visio|vc)\.[^/]++/\w|[^/]++/call/\w)", re.IGNORECASE)
_WORDS_BEFORE = 60
_PASSCODE = lazy_compile(r"[?&](?:pwd|p|pw|passcode|password|pin|tk)=", re.IGNORECASE)
_MOST_LINKS = 3

_MAP_LINK = lazy_compile(
    r"\bmaps?\.|/maps?\b|openstreetmap\.|\bamap\.com|waze\.com|what3words\.|w3w\.co", re.IGNORECASE
)
_WAY_TO_DIAL = lazy_compile(
    r"(?:https?://|zoommtg:|msteams:|tel:|sips?:|www\.|(?<![\w.-])[a-z\d-]++\.[a-z\d.-]++/)[^\s<>()（），；]*+"
    r"|\+\d[\d ().,#*-]{6,}+|(?<!\d)\d(?:[ ().-]{0,2}\d){8,}+[\d,#*]*+"
    r"|\b(?:pass(?:code|word)|pwd|pin|kenncode|id)\b[ :：#]*+(?:\d[\d -]*+)?[a-z\d]*+"
    r"|(?:会议号|會議號|密码|密碼)[ :：]*+[a-z\d -]*+"
)
_CALL_WORD = lazy_compile(
    r"(?<![a-z])(?:(?:microsoft |ms )?teams|zoom(?:gov)?|(?:google |g)?meet|(?:google )?hangouts?|(?:cisco )?webex"
    r"|skype(?: for business)?|facetime|whatsapp|signal|telegram|discord|slack|huddle|jitsi|whereby|(?:amazon )?chime"
    r"|go ?to ?(?:meeting|webinar)|bluejeans|ringcentral|bigbluebutton|nextcloud talk|lark|feishu|dingtalk|wechat|wecom"
    r"|voov|tencent|on-?line|virtual(?:ly)?|remote(?:ly)?|(?:tele)?phone|call|ring(?= you)|dial[- ]?in"
    r"|webinar|webcast|live ?stream"
    r"|(?:video|tele|web|audio)[- ]?(?:call|conference|conferencing|chat|meeting|visit|health|consultation)|video"
    r"|telefon(?:isch|at|konferenz|termin|ico|ica)?|telko|video(?:konferenz|anruf|sprechstunde)|anruf|virtuel(?:le?)?"
    r"|visio(?:conférence)?|en ligne|à distance|distanciel|téléphon(?:e|ique)|téléconsultation|appel"
    r"|en línea|(?:video)?llamada|videoconferencia|teléfono|telefónic[ao]|remoto)(?![a-z])"
    r"|(?:腾讯|騰訊)(?=会议|會議)|飞书|飛書|钉钉|釘釘|(?:企业|企業)?微信|线上|線上"
    r"|在线|在線|网络|網絡|网课|远程|遠端|遠程"
    r"|视频|視頻|視訊|电话|電話|语音|語音|直播|オンライン"
)
# Words that go with the name of a call, and name no place by themselves.
_FILLER = lazy_compile(
    r"(?<![a-z])(?:via|on|by|over|in|at|or|and|also|only|the|a|an|this|is|to|will|be|we|i|you|me|us|join|see|use"
    r"|meetings?|conference|conf|session|event|class|lesson|appointment|interview|consultation|link|url|details"
    r"|below|follow|follows|sent|provided|invite|invitation|description|notes|e-?mail|tb[acd]|number|channel|voice"
    r"|per|über|auch|oder|und|nur|besprechung|konferenz|termin|folgt|réunion|par|sur|en|ou|et|aussi|lien|suivre|à|de"
    r"|reunión|por|vía|o|y|también|enlace)(?![a-z])"
    r"|会议室?|會議室?|会議|通话|通話|课堂|課堂|课程|上课|授课|面试|参加|參加|进行|同步|链接|連結|另发|待定|[或和群]"
)
# "Call with Anna", "Dr Lee will phone you" and "Anna's Zoom room" name a person, not a place.
_PERSON = lazy_compile(
    r"(?<=call) (?:with|from) (?:(?!at |in )[\w.'’]++ ?){1,3}$"
    r"|^(?:[\w.]++ ){1,3}(?=(?:will|to) (?:call|phone|ring)\b)|^(?:\w++ )?\w++['’]s (?=zoom|teams|webex|meet\b)"
)
_VIRTUAL_ROOM = lazy_compile(r"\b(?:(?:zoom|webex|virtual|online|jitsi) (?:meeting )?|personal (?:meeting )?)room\b")
_PART_END = lazy_compile(r"[;,/|()\[\]；，、（）\n]| [-–—] ")


class JoinLink(NamedTuple):
    service: str
    url: str


def join_links(declared: list[str], location: str, text: str) -> list[JoinLink]:
    """One link for each call, best first. `declared` are the addresses that the calendar itself marks as calls.

    Several are offered, because a current link can't be told from an outdated one. Of two links to one call, the one
    with a passcode is chosen.
    """
    known: dict[tuple[str, str], JoinLink] = {}
    guessed: list[JoinLink] = []
    for source in (*declared, location, text):
        for address, before in _addresses(source):
            if service := _service(address):
                call = (service, _call_id(address))
                if call not in known or (_PASSCODE.search(address[0]) and not _PASSCODE.search(known[call].url)):
                    known[call] = JoinLink(service, address[0])
            elif (
                source in declared
                or (source is location and is_a_call(location))
                or _INVITES_TO_JOIN.search(before)
                or _LOOKS_LIKE_A_CALL.match(address[0])
            ):
                guessed.append(JoinLink(address[1], address[0]))
    return list(known.values())[:_MOST_LINKS] or guessed[:1]


def _addresses(text: str) -> Iterator[tuple[re.Match[str], str]]:
    """Each address, unwrapped, with the words before it."""
    if "/" not in text:
        return
    text = _WITHOUT_SCHEME.sub("https://", text)
    for found in WEB_ADDRESS.finditer(text):
        if address := WEB_ADDRESS.match(_unwrapped(found[0]).rstrip(".,;:!)]")):
            yield address, text[max(0, found.start() - _WORDS_BEFORE) : found.start()]


def _unwrapped(url: str) -> str:
    for _ in range(_DEEPEST_WRAPPING):
        if not (wrapper := _WRAPPER.match(url)):
            break
        if wrapper["dashed"]:
            url = unquote(wrapper["dashed"].replace("-", "%").replace("_", "/"))
        elif wrapper["plain"]:
            url = _restored(wrapper["plain"], url[wrapper.end() :].partition("!")[0]) or url
        else:
            url = unquote(wrapper["escaped"] or wrapper["last"])
    return url


def _restored(url: str, encoded: str) -> str | None:
    """Decodes a URL Defense link.

    URL Defense replaces one character with "*" and a run with "**A" onwards, and appends the originals in base64.
    """
    try:
        characters = iter(base64.urlsafe_b64decode(encoded + "==").decode())
    except ValueError:
        return None
    lengths = {f"**{letter}": length for length, letter in enumerate(_BASE64_DIGITS, start=2)}
    url = re.sub(r"\*(?:\*[\w-])?", lambda star: "".join(islice(characters, lengths.get(star[0], 1))), url)
    return re.sub(r"^(https?:)/(?!/)", r"\1//", url)


def _service(address: re.Match[str]) -> str | None:
    labels = address[1].lower().split(".")
    for length in (2, 3, 4):
        service, path = _SERVICES.get(".".join(labels[-length:]), (None, ""))
        if service and re.match(path, address[2] or ""):
            return service
    return None


def _call_id(address: re.Match[str]) -> str:
    """A key that is the same for links to one call.

    All Teams links get the same key, because a meeting's long and short addresses have nothing in common.
    """
    if "teams." in address[1].lower():
        return ""
    path, _, query = address[2].partition("?")
    return query if path.endswith(".php") else path.rstrip("/").rpartition("/")[2].lower()


def is_a_call(location: str) -> bool:
    """Whether the location names a call and no physical place. "Town Hall (also on Teams)" is a place."""
    if _MAP_LINK.search(location):
        return False
    text, ways_to_dial = _WAY_TO_DIAL.subn(" ", location.casefold())
    text = " ".join(_PERSON.sub("", part.strip()) for part in _PART_END.split(text))
    text, call_words = _CALL_WORD.subn(" ", _VIRTUAL_ROOM.sub("online", text))
    return bool(ways_to_dial or call_words) and not re.search(r"[^\W_]", _FILLER.sub("", text))
