"""Calls: the links that join them, and the locations that name one instead of a place."""

import re

_MAP_LINK = re.compile(r"\bmaps?\.|/maps?\b|openstreetmap\.|\bamap\.com|waze\.com|what3words\.|w3w\.co", re.IGNORECASE)
_WAY_TO_DIAL = re.compile(
    r"(?:https?://|zoommtg:|msteams:|tel:|sips?:|www\.|(?<![\w.-])[a-z\d-]++\.[a-z\d.-]++/)[^\s<>()（），；]*+"
    r"|\+\d[\d ().,#*-]{6,}+|(?<!\d)\d(?:[ ().-]{0,2}\d){8,}+[\d,#*]*+"
    r"|\b(?:pass(?:code|word)|pwd|pin|kenncode|id)\b[ :：#]*+(?:\d[\d -]*+)?[a-z\d]*+|(?:会议号|會議號|密码|密碼)[ :：]*+[a-z\d -]*+"
)
_CALL_WORD = re.compile(
    r"(?<![a-z])(?:(?:microsoft |ms )?teams|zoom(?:gov)?|(?:google |g)?meet|(?:google )?hangouts?|(?:cisco )?webex"
    r"|skype(?: for business)?|facetime|whatsapp|signal|telegram|discord|slack|huddle|jitsi|whereby|(?:amazon )?chime"
    r"|go ?to ?(?:meeting|webinar)|bluejeans|ringcentral|bigbluebutton|nextcloud talk|lark|feishu|dingtalk|wechat|wecom"
    r"|voov|tencent|on-?line|virtual(?:ly)?|remote(?:ly)?|(?:tele)?phone|call|dial[- ]?in|webinar|webcast|live ?stream"
    r"|(?:video|tele|web|audio)[- ]?(?:call|conference|conferencing|chat|meeting|visit|health|consultation)|video"
    r"|telefon(?:isch|at|konferenz|termin|ico|ica)?|telko|video(?:konferenz|anruf|sprechstunde)|anruf|virtuel(?:le?)?"
    r"|visio(?:conférence)?|en ligne|à distance|distanciel|téléphon(?:e|ique)|téléconsultation|appel"
    r"|en línea|(?:video)?llamada|videoconferencia|teléfono|telefónic[ao]|remoto)(?![a-z])"
    r"|(?:腾讯|騰訊)(?=会议|會議)|飞书|飛書|钉钉|釘釘|(?:企业|企業)?微信|线上|線上|在线|在線|网络|網絡|网课|远程|遠端|遠程"
    r"|视频|視頻|視訊|电话|電話|语音|語音|直播|オンライン"
)
# Words that go with the name of a call, and name no place by themselves.
_FILLER = re.compile(
    r"(?<![a-z])(?:via|on|by|over|in|at|or|and|also|only|the|a|an|this|is|to|will|be|we|i|you|me|us|join|see|use"
    r"|meetings?|conference|conf|session|event|class|lesson|appointment|interview|consultation|link|url|details"
    r"|below|follow|follows|sent|provided|invite|invitation|description|notes|e-?mail|tb[acd]|number|channel|voice"
    r"|per|über|auch|oder|und|nur|besprechung|konferenz|termin|folgt|réunion|par|sur|en|ou|et|aussi|lien|suivre|à|de"
    r"|reunión|por|vía|o|y|también|enlace)(?![a-z])"
    r"|会议室?|會議室?|会議|通话|通話|课堂|課堂|课程|上课|授课|面试|参加|參加|进行|同步|链接|連結|另发|待定|[或和群]"
)
# "Call with Anna", "Dr Lee will phone you" and "Anna's Zoom room" name a person, not a place.
_PERSON = re.compile(
    r"(?<=call) (?:with|from) (?:(?!at |in )[\w.'’]++ ?){1,3}$"
    r"|^(?:[\w.]++ ){1,3}(?=(?:will|to) (?:call|phone)\b)|^(?:\w++ )?\w++['’]s (?=zoom|teams|webex|meet\b)"
)
_VIRTUAL_ROOM = re.compile(r"\b(?:(?:zoom|webex|virtual|online|jitsi) (?:meeting )?|personal (?:meeting )?)room\b")
_PART_END = re.compile(r"[;,/|()\[\]；，、（）\n]| [-–—] ")


def is_a_call(location: str) -> bool:
    """Whether the location names a call and no physical place. "Town Hall (also on Teams)" is a place."""
    if _MAP_LINK.search(location):
        return False
    text, ways_to_dial = _WAY_TO_DIAL.subn(" ", location.casefold())
    text = " ".join(_PERSON.sub("", part.strip()) for part in _PART_END.split(text))
    text, call_words = _CALL_WORD.subn(" ", _VIRTUAL_ROOM.sub("online", text))
    return bool(ways_to_dial or call_words) and not re.search(r"[^\W_]", _FILLER.sub("", text))
