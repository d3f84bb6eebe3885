"""The sentences and names for the terms of a score."""

from functools import lru_cache

from nervous.sdk.messages import Message, msg, plural, sentences

# The keys are those of `urgency.COEFFICIENTS` and `board.WEIGHTS`. They are stored in labels, so they can't change.
TERM_NAMES = {
    "tagged next": msg("the tag “next”"),
    "due": msg("the due date"),
    "blocks others": msg("blocking other tasks"),
    "high priority": msg("high priority"),
    "scheduled": msg("being scheduled"),
    "started": msg("being started"),
    "medium priority": msg("medium priority"),
    "age": msg("a task's age"),
    "low priority": msg("low priority"),
    "notes": msg("having notes"),
    "tags": msg("having tags"),
    "project": msg("having a project"),
    "not yet": msg("a start date in the future"),
    "blocked": msg("being blocked"),
    "waiting": msg("the time waited"),
}
# The sentence for "due" depends on the date, and is made by `_due`.
_SENTENCES = {
    "tagged next": msg("Tagged “next”."),
    "blocks others": msg("Other tasks wait for it."),
    "high priority": msg("High priority."),
    "scheduled": msg("Its scheduled time has come."),
    "started": msg("Already started."),
    "medium priority": msg("Medium priority."),
    "age": msg("Added a while ago."),
    "low priority": msg("Low priority."),
    "notes": msg("Has notes."),
    "tags": msg("Has tags."),
    "project": msg("Part of a project."),
    "not yet": msg("Its start date has not come."),
    "blocked": msg("Blocked."),
    "waiting": msg("Moved up for the time it has waited."),
}


# Building a message is slow next to scoring, and a long list repeats the same few hundred combinations.
@lru_cache(maxsize=4_096)
def describe_terms(terms: tuple[str, ...], due_in_days: int) -> Message:
    """One short sentence for each term. A negative `due_in_days` means overdue."""
    return sentences(*(_due(due_in_days) if term == "due" else _SENTENCES[term] for term in terms))


def _due(days: int) -> Message:
    if days < 0:
        return msg("Overdue.")
    if days == 0:
        return msg("Due today.")
    if days == 1:
        return msg("Due tomorrow.")
    return plural("Due in {n} day.", "Due in {n} days.", days)
