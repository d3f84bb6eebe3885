import pytest

from nervous.kernel import cascades, grants
from nervous.kernel.durations import HOUR_MS
from tests.support.kernel import START, refused, types


def may(kernel, actor, action="mail.read", resource="inbox"):
    return kernel.ask(actor, grants.is_granted, action, resource)


@pytest.mark.parametrize(
    ("pattern", "resource", "is_covered"),
    [
        ("inbox", "inbox", True),
        ("inbox", "inbox2", False),
        ("in*", "inbox", True),
        ("in.*", "inbox", False),
        ("*", "inbox", True),
        ("*", "private.diary", False),
        ("p*", "private.diary", False),
        ("private*", "private.diary", True),
    ],
)
def test_a_pattern_is_a_name_or_a_prefix_and_covers_private_things_only_by_name(
    kernel, assistant, pattern, resource, is_covered
):
    kernel.grant(assistant, "mail.read", resources=(pattern,))
    assert may(kernel, assistant, resource=resource) == is_covered


def test_a_grant_allows_only_its_own_actions_to_its_own_principal(kernel, assistant, other):
    kernel.grant(assistant, "mail.*")
    assert may(kernel, assistant)
    assert not may(kernel, assistant, "mailbox.read")
    assert not may(kernel, other)


def test_the_owner_needs_no_grant_and_a_guest_gets_none(kernel):
    assert may(kernel, kernel.owner, resource="private.diary")
    for principal in (kernel.owner, kernel.guest):
        with refused("not_grantable"):
            kernel.grant(principal, "mail.read")


def test_a_grant_that_would_have_expired_already_is_refused(kernel, assistant):
    with refused("bad_request"):
        kernel.grant(assistant, "mail.read", expires_at=kernel.now)


@pytest.mark.parametrize(
    "wider",
    [
        {"actions": ("*",)},
        {"actions": ("mai*",)},
        {"actions": ("mail.read", "file.read")},
        {"resources": ("*",)},
        {"expires_at": None},
        {"expires_at": START + HOUR_MS + 1},
    ],
    ids=str,
)
def test_delegation_only_narrows(kernel, assistant, other, wider):
    parent = kernel.grant(assistant, "mail.*", resources=("in*",), expires_at=START + HOUR_MS)
    within = grants.GrantIssued(
        principal=other, parent=parent, actions=("mail.read",), resources=("inbox",), expires_at=START + HOUR_MS
    )
    with refused("wider_than_parent"):
        kernel.do(assistant, grants.issue, within.model_copy(update=wider))
    kernel.do(assistant, grants.issue, within)
    assert may(kernel, other)


def test_only_an_active_grant_of_ones_own_can_be_delegated(kernel, assistant, other):
    parent = kernel.grant(assistant, "mail.*")
    for actor, named in ((assistant, None), (other, parent)):
        with refused("owner_only"):
            kernel.grant(other, "mail.read", by=actor, parent=named)
    kernel.do(kernel.owner, grants.revoke, parent)
    with refused("owner_only"):
        kernel.grant(other, "mail.read", by=assistant, parent=parent)


def test_a_grant_can_be_delegated_seven_times(kernel, assistant):
    grant = kernel.grant(assistant, "mail.read")
    for _ in range(7):
        grant = kernel.grant(assistant, "mail.read", by=assistant, parent=grant)
    with refused("too_deep"):
        kernel.grant(assistant, "mail.read", by=assistant, parent=grant)


@pytest.mark.parametrize("what", ["grant", "principal"])
def test_revoking_reaches_all_that_was_delegated(kernel, assistant, other, what):
    third = kernel.enrol()
    root = kernel.grant(assistant, "mail.*")
    middle = kernel.grant(other, "mail.*", by=assistant, parent=root)
    kernel.grant(third, "mail.*", by=other, parent=middle)

    if what == "grant":
        kernel.do(kernel.owner, grants.revoke, root)
    else:
        kernel.do(kernel.owner, cascades.remove_principal, assistant)

    assert [may(kernel, each) for each in (assistant, other, third)] == [False, False, False]


def test_a_delegator_may_revoke_what_it_passed_on_but_not_the_reverse(kernel, assistant, other):
    root = kernel.grant(assistant, "mail.*")
    delegated = kernel.grant(other, "mail.read", by=assistant, parent=root)
    with refused("owner_only"):
        kernel.do(other, grants.revoke, root)

    kernel.do(assistant, grants.revoke, delegated)

    assert (kernel[root].state, kernel[delegated].state) == ("active", "revoked")
    with refused("not_found"):
        kernel.do(assistant, grants.revoke, delegated)


def test_the_built_in_checkers_grant_cannot_be_revoked(kernel):
    (grant,) = kernel.state.where(grants.Grant, principal=kernel.checker)
    with refused("not_revocable"):
        kernel.do(kernel.owner, grants.revoke, grant.id)


def test_setting_the_clock_back_revives_no_expired_grant(kernel, assistant):
    kernel.grant(assistant, "mail.read", expires_at=START + HOUR_MS)
    assert kernel.advance(HOUR_MS - 1) == []
    assert types(kernel.advance(1)) == ["grant.expired"]

    kernel.advance(-HOUR_MS)

    with refused("grant_expired"):
        kernel.ask(assistant, grants.check_granted, "mail.read", "inbox")


def test_a_grant_allows_nothing_after_its_time_even_before_that_is_recorded(kernel, assistant):
    kernel.grant(assistant, "mail.read", expires_at=START + HOUR_MS)
    kernel.now += HOUR_MS
    with refused("grant_expired"):
        kernel.ask(assistant, grants.check_granted, "mail.read", "inbox")


@pytest.mark.parametrize(
    ("action", "state"),
    [
        ("send.mail", "held"),
        ("mail.send", "held"),
        ("mail.*", "held"),
        ("effect.http", "held"),
        ("mail.read", "active"),
    ],
)
def test_an_import_puts_grants_for_irreversible_actions_on_hold(kernel, assistant, action, state):
    grant = kernel.grant(assistant, action)
    kernel.append(kernel.owner, *cascades.after_import(kernel.state, kernel.now))
    assert kernel[grant].state == state


def test_a_held_grant_allows_nothing_until_the_owner_releases_it(kernel, assistant):
    grant = kernel.grant(assistant, "mail.read")
    kernel.append(kernel.owner, grants.GrantHeld().to_draft(grant))
    with refused("grant_held"):
        kernel.ask(assistant, grants.check_granted, "mail.read", "inbox")
    with refused("owner_only"):
        kernel.do(assistant, grants.release, grant)

    kernel.do(kernel.owner, grants.release, grant)

    assert may(kernel, assistant)
    with refused("illegal_move"):
        kernel.do(kernel.owner, grants.release, grant)
