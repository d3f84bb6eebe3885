import pytest

from nervous.plugins.calendar.linkify import map_query, pieces


@pytest.mark.parametrize(
    ("text", "hrefs"),
    [
        ("See https://example.org/a?b=1&c=2.", ["https://example.org/a?b=1&c=2"]),
        ("the form (https://example.org/form), please", ["https://example.org/form"]),
        ("https://example.org/Paris_(city)", ["https://example.org/Paris_(city)"]),
        ("Join<https://example.org/j/12345678901>", ["https://example.org/j/12345678901"]),
        ("www.example.org or example.org/trip", ["https://www.example.org", "https://example.org/trip"]),
        ("请填写https://example.org/表格。谢谢", ["https://example.org/表格"]),
        ("Write to jo.b+trip@example.co.uk.", ["mailto:jo.b+trip@example.co.uk"]),
        ("邮箱li@example.cn，电话13800138000", ["mailto:li@example.cn", "tel:13800138000"]),
        ("+44 (0)20 7946 0123 or 020 7946 0124", ["tel:+442079460123", "tel:02079460124"]),
        ("(212) 555-0123, 212-555-0124", ["tel:2125550123", "tel:2125550124"]),
        ("Tel. 6123 4567", ["tel:61234567"]),
        ("Tel.030 1234567", ["tel:0301234567"]),
        ("Salle 2, 01 23 45 67 89", ["tel:0123456789"]),
        ("Meeting ID: 812 345 6789 Passcode: 0123456789", []),
        ("Call by 2026-06-10 or 01.07.2026, 09.00 - 10.00", []),
        ("Order 123456789, notes.txt, 1 000 000", []),
        ("javascript:alert(1) data:text/html,x file:///etc", []),
        ("https://bank.example@other.example/", []),
    ],
)
def test_what_can_be_tapped(text, hrefs):
    found = pieces(text)
    assert [piece.href for piece in found if piece.href] == hrefs
    assert "".join(piece.text for piece in found) == text


@pytest.mark.parametrize(
    ("location", "query"),
    [
        ("12 High St & Co #3", "12%20High%20St%20%26%20Co%20%233"),
        ("Clinic, 020 7946 0124", "Clinic"),
        ("Microsoft Teams Meeting", None),
        ("https://example.org/room", None),
    ],
)
def test_a_place_is_looked_up_on_a_map_and_a_call_is_not(location, query):
    assert map_query(location) == query
