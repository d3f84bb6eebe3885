"""The HTTP status of each refusal, for the API and the pages alike."""

from nervous.kernel.refusal import Refusal

_CODES = {
    400: ("bad_request", "wrong_host"),
    401: ("unauthenticated", "wrong_passphrase", "wrong_recovery_code"),
    403: (
        "owner_only",
        "grant_expired",
        "grant_held",
        "administrator_only",
        "not_for_members",
        "not_signed",
        "suspended",
        "over_budget",
        "own_work",
        "request_changed",
        "not_approved",
        "no_grant",
        "wider_than_parent",
        "stopped",
        "card_not_approved",
        "cross_site",
        "bad_invitation",
    ),
    404: ("not_found", "unknown_operation", "unknown_principal"),
    409: (
        "illegal_move",
        "already_claimed",
        "stale_fence",
        "stale_submission",
        "not_ready",
        "duplicate",
        "stopped_again",
        "key_reused",
        "name_taken",
        "already_here",
        "already_set_up",
        "not_set_up",
    ),
    413: ("request_too_large",),
    429: ("throttled", "too_frequent", "too_many_questions"),
    500: ("internal",),
    503: ("busy", "vault_locked", "not_erased", "person_unavailable"),
    507: ("storage_failed", "over_quota"),
}
_STATUSES = {code: status for status, codes in _CODES.items() for code in codes}


def status_of(refusal: Refusal) -> int:
    return _STATUSES.get(refusal.code, 422)
