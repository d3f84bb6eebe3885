from dataclasses import replace

import pytest

from nervous.kernel import cascades, channels
from nervous.kernel.durations import DAY_MS
from nervous.kernel.gate import GateRead
from tests.support.kernel import refused, types

COMPLETE = {"probe": "channel.probe", "fresh_ms": 1000, "fallback": "last_copy", "critical": True}
CHANNEL = f"chn_{1:020x}"


@pytest.fixture(autouse=True)
def opened(kernel):
    kernel.append(kernel.owner, *channels.open_channel(CHANNEL, channels.ChannelOpened(**COMPLETE)))


def read(kernel, action="channel.probe", outcome="read", cause=None):
    kernel.append(kernel.owner, GateRead(action=action, grant=None, outcome=outcome, cause=cause).to_draft(CHANNEL))


def health(kernel, later_ms=0):
    return channels.health(kernel[CHANNEL], kernel.now + later_ms)


@pytest.mark.parametrize("missing", ["probe", "fresh_ms", "fallback"])
def test_a_critical_channel_needs_a_probe_a_limit_and_a_fallback(missing):
    incomplete = COMPLETE | {missing: None}
    with refused("channel_incomplete"):
        channels.open_channel(CHANNEL, channels.ChannelOpened(**incomplete))
    assert channels.open_channel(CHANNEL, channels.ChannelOpened(**incomplete | {"critical": False}))


def test_a_channel_is_fresh_only_for_its_limit_after_a_good_probe(kernel):
    assert health(kernel) == "stale"
    read(kernel)
    assert (health(kernel, 999), health(kernel, 1000)) == ("fresh", "stale")


def test_a_heartbeat_changes_nothing_but_its_own_time(kernel):
    before = kernel[CHANNEL]
    kernel.append(kernel.owner, channels.ChannelHeartbeat().to_draft(CHANNEL))
    assert kernel[CHANNEL] == replace(before, heartbeat_at=kernel.now)


def test_another_action_and_a_discarded_read_are_not_health(kernel):
    read(kernel, action="feed.list")
    read(kernel, outcome="discarded")
    assert health(kernel) == "stale"


def test_a_channel_is_failing_from_a_failed_probe_until_a_good_one(kernel):
    read(kernel)
    read(kernel, outcome="failed", cause="offline")
    assert (health(kernel), kernel[CHANNEL].cause) == ("failing", "offline")
    read(kernel, outcome="unchanged")
    assert (health(kernel), kernel[CHANNEL].cause) == ("fresh", None)


def test_setting_the_clock_back_makes_no_channel_fresh_again(kernel):
    read(kernel)
    assert types(kernel.advance(1000)) == ["channel.staled"]
    kernel.advance(-1000)
    assert health(kernel) == "stale"


def test_a_probe_from_the_future_does_not_count(kernel):
    read(kernel)
    assert health(kernel, -DAY_MS) == "stale"


def test_forgetting_closes_a_channel_for_good(kernel):
    kernel.do(kernel.owner, cascades.forget, CHANNEL)
    read(kernel)
    assert health(kernel) == "closed"
    assert channels.close_channel(kernel.state, CHANNEL) == []
