import pytest

from nervous.app.core import redaction
from tests.support.world import files_holding, refused


def remember(actor, text, **more):
    return actor("memory.store", text=text, **{"source": "a letter"} | more)["id"]


def recalled(actor, query):
    return [hit["text"] for hit in actor("memory.recall", query=query)]


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("Zoë's café opens at nine", "ZOE CAFE"),
        ("The cafe\u0301 is shut", "café"),
        ("Søren lives in Łódź", "soren lodz"),
        ("Die Straße ist gesperrt", "strasse"),
        ("请把会议加到日历里", "日历"),
        ("明日は東京で会議があります", "会議"),
        ("明日は東京で会議があります", "東京の会議はいつ？"),
        ("ﾊﾟｽﾎﾟｰﾄは引き出しの中", "パスポート"),
        ("내일 회의가 있습니다", "회의"),
        ("iPhone手机在抽屉里", "iphone"),
        ("The Wi-Fi is O'Brien's", "wifi"),
        ("שָׁלוֹם", "שלום"),
        ("She is allergic to peanuts", "What is the peanut allergy?"),
        ('Use C++ (not "C") AND-OR NEAR*', 'c++ "unclosed ( AND NOT * ^ col:umn'),
    ],
)
def test_recall_finds_words_however_they_are_written(world, text, query):
    remember(world.terminal, "Something else altogether")
    remember(world.terminal, text)
    assert recalled(world.terminal, query) == [text]


@pytest.mark.parametrize("query", ['"', "*", "()", "-", "'; DROP TABLE memories; --", "\x00", "NOT"])
def test_punctuation_is_no_search_syntax(world, query):
    remember(world.terminal, "The boiler was serviced")
    assert recalled(world.terminal, query) == []


def test_the_memory_with_more_of_the_rarer_words_comes_first(world):
    for text in ("The school is shut", "School lunch is at noon", "The school trip needs a passport", "A trip home"):
        remember(world.terminal, text)
    assert recalled(world.terminal, "school trip passport")[0] == "The school trip needs a passport"


def test_trust_is_the_least_along_the_whole_line_of_descent(world):
    helper = world.assistant()
    mail = remember(helper, "The fee is now 900", origin="outside_text")
    guess = remember(helper, "We owe more", parents=[mail])
    decision = remember(world.owner, "Pay on Friday", parents=[guess])

    shown = world.terminal("memory.show", id=decision)
    assert (shown["origin"], shown["trust"]) == ("owner_said", "outside_text")
    assert [each["id"] for each in shown["rests_on"]] == [guess, mail]

    world.owner("memory.revoke", id=mail)
    assert world.terminal("memory.recall") == []


def test_storing_what_was_recalled_adds_nothing(world):
    first, second = world.assistant("first"), world.assistant("second")
    id = remember(first, "The fee is 900.", origin="outside_text")
    before = len(world.events())

    again = second("memory.store", text="  the fee  is 900 ", source="my memory", origin="observed")

    assert (again["id"], again["is_new"], again["trust"]) == (id, False, "outside_text")
    assert len(world.events()) == before


def test_a_private_memory_is_not_revealed_by_storing_the_same_text(world):
    private = remember(world.owner, "The diagnosis is benign", scope="private")
    helper = world.assistant()

    assert helper("memory.store", text="The diagnosis is benign", source="a guess")["id"] != private
    assert private not in [hit["id"] for hit in world.terminal("memory.recall", query="diagnosis")]
    with refused("not_found"):
        world.terminal("memory.show", id=private)


def test_forgetting_leaves_no_trace_of_a_memory_or_what_came_of_it(world):
    root = remember(world.terminal, "Xylophonist Quigley 病历", source="Zanzibar clinic")
    derived = world.terminal("memory.store", text="Marmalade follows", source="thought", parents=[root])["id"]
    remember(world.owner, "Gooseberry instead", supersedes=derived, parents=[root])
    kept = remember(world.terminal, "An unrelated thing")
    assert files_holding(world.home.path, "quigley")

    world.owner("content.forget", id=root)

    for word in ("Xylophonist", "xylophonist", "quigley", "病", "Zanzibar", "marmalad", "gooseberri"):
        assert files_holding(world.home.path, word) == [], word
    assert [hit["id"] for hit in world.terminal("memory.recall")] == [kept]
    assert world.terminal("ledger.audit")["ok"]


@pytest.mark.parametrize("secret", ["AKIA" + "IOSFODNN7EXAMPLE", "tangerine-dream-77"])
def test_secrets_are_refused_and_reach_no_file(world, secret):
    world.owner("secret.set", name="bank", value="tangerine-dream-77")
    with refused("secret_refused") as caught:
        remember(world.terminal, f"The key is {secret}, keep it")
    assert secret not in str(caught.value)
    assert files_holding(world.home.path, secret) == []


def test_replacing_a_rule_syncs_as_one_leaving_and_one_coming(world):
    helper = world.assistant()
    old = remember(world.owner, "Answer in English", is_rule=True)
    cursor = helper("rule.sync")["cursor"]

    new = remember(world.owner, "Answer in German", supersedes=old)

    changes = helper("rule.sync", cursor=cursor)["changes"]
    assert [(change["id"], change["in_force"]) for change in changes] == [(old, False), (new, True)]


def test_search_is_rebuilt_with_the_state(world):
    remember(world.terminal, "The boiler was serviced")
    world.tamper("DELETE FROM memory_words")
    assert recalled(world.terminal, "boiler") == []
    world.owner("ledger.rebuild")
    assert recalled(world.terminal, "boiler") == ["The boiler was serviced"]


def test_what_comes_of_a_private_memory_stays_private(world):
    private = remember(world.owner, "The diagnosis is asthma", scope="private")
    remember(world.owner, "Fetch the asthma spray", parents=[remember(world.owner, "The chemist is open"), private])
    assert recalled(world.assistant(), "asthma") == []


def test_correcting_is_no_way_round_a_revocation_or_a_persons_word(world):
    helper = world.assistant()
    world.owner("memory.revoke", id=remember(helper, "Pay to account X"))
    with refused("memory_withdrawn"):
        remember(helper, "Pay to account X", supersedes=remember(helper, "A placeholder"))
    with refused("owner_only"):
        remember(helper, "It is Dr Evil", supersedes=remember(world.terminal, "It is Dr Okafor"), origin="observed")


def test_forgetting_reaches_earlier_versions_and_corrections_of_what_was_derived(world):
    source = remember(
        world.owner, "Door code TAPIR, flat 4", supersedes=remember(world.owner, "Door code TAPIR, flat 3")
    )
    remember(world.owner, "Tell Sam OKAPI twice", supersedes=remember(world.owner, "Tell Sam OKAPI", parents=[source]))
    world.owner("content.forget", id=source)
    assert files_holding(world.home.path, "TAPIR") == files_holding(world.home.path, "OKAPI") == []


def test_a_leading_dot_makes_another_fact(world):
    assert remember(world.owner, "5 mg is the dose") != remember(world.owner, ".5 mg is the dose")


def test_the_rules_of_a_newly_granted_scope_are_synced(world):
    helper, rule = world.assistant(), remember(world.owner, "Never pay twice", is_rule=True, scope="finance")
    cursor = helper("rule.sync")["cursor"]
    world.owner("grant.issue", principal="helper", actions=["memory.read"], resources=["finance"])
    assert [change["id"] for change in helper("rule.sync", cursor=cursor)["changes"]] == [rule]


def test_a_secret_is_refused_where_it_would_end_up_in_a_header(world):
    world.owner("secret.set", name="bank", value="hunter2hunter2")
    with refused("secret_refused"):
        world.assistant()("gate.request", action="login", resource="hunter2hunter2", summary="Sign in")
    assert files_holding(world.home.path, "hunter2hunter2") == []


def test_forgetting_a_correction_reaches_what_was_derived_from_the_first_version(world):
    helper = world.assistant()
    first = remember(world.terminal, "Quigley lives at number four")
    remember(helper, "Send post for Quigley to number four", parents=[first])
    correction = remember(world.terminal, "Quigley lives at number five", supersedes=first)
    world.owner("content.forget", id=correction)
    assert recalled(helper, "Quigley") == []
    assert files_holding(world.home.path, "Quigley") == []


def test_what_rests_on_a_corrected_memory_is_shown_as_outdated(world):
    first = remember(world.terminal, "The lesson is at four")
    derived = remember(world.terminal, "Leave at half past three", parents=[first])
    remember(world.terminal, "Book the taxi for three", parents=[derived])
    correction = remember(world.terminal, "The lesson is at five", supersedes=first, parents=[first])
    remember(world.terminal, "Dinner is late", parents=[correction])
    assert {hit["text"]: hit["is_outdated"] for hit in world.terminal("memory.recall")} == {
        "Leave at half past three": True,
        "Book the taxi for three": True,
        "The lesson is at five": False,
        "Dinner is late": False,
    }


def test_a_password_leaves_memories_when_it_goes_into_the_vault(world):
    password, helper = 'tang"erine\\dream', world.assistant()
    first = remember(world.terminal, f"The router is behind the sofa: {password}")
    remember(world.terminal, f"The router is in the hall: {password}", supersedes=first)
    world.owner("memory.store", text=f"Never say {password} aloud", source="me", is_rule=True)
    task = world.terminal("task.add", title="Reset the router", notes=password)["id"]

    stored = world.owner("secret.set", name="router", value=password)

    assert (len(stored["redacted"]), stored["still_in"]) == (3, [task])
    assert recalled(helper, "router tang erine") == ["The router is in the hall: [secret]"]
    assert [rule["text"] for rule in helper("rule.sync")["changes"]] == ["Never say [secret] aloud"]
    world.owner("content.forget", id=task)
    assert files_holding(world.home.path, "erine") == []
    assert world.terminal("ledger.audit")["ok"]


def test_a_feeds_address_leaves_memories_when_the_feed_is_added(world, feed):
    remember(world.terminal, f"My calendar is at {feed.url}")
    world.owner("calendar.add", source=feed.url)
    assert files_holding(world.home.path, feed.url.partition("://")[2]) == []
    assert len(recalled(world.terminal, "calendar")) == 1


def test_a_secret_that_was_left_in_a_memory_goes_at_the_next_start(world, monkeypatch):
    remember(world.terminal, "The safe opens with tangerine-dream")
    with monkeypatch.context() as patch:
        patch.setattr(redaction, "redact", lambda *_: redaction.Redacted([], []))
        world.owner("secret.set", name="safe", value="tangerine-dream")
    world.restart()
    world.tick()
    assert recalled(world.terminal, "safe") == ["The safe opens with [secret]"]


def test_an_address_without_a_key_stays_in_memories_though_a_channel_has_it(world, feed):
    server = feed.url.split("/")[2]
    remember(world.terminal, f"The photos are at http://{server}/photos")
    world.owner("channel.open", name="nas", probe_url=f"http://{server}", critical=False)
    world.restart()
    world.tick()
    assert recalled(world.terminal, "photos") == [f"The photos are at http://{server}/photos"]
