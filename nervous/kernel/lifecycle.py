"""A lifecycle is a table of moves. The same table refuses a command and folds an event."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Generic, TypeVar

from nervous.kernel.codes import Code
from nervous.kernel.messages import msg
from nervous.kernel.refusal import Refusal
from nervous.kernel.terms import term

S = TypeVar("S", bound=str)


@dataclass(frozen=True)
class Lifecycle(Generic[S]):
    noun: str
    moves: Mapping[tuple[S, str], S]

    def check(self, id: str, state: S, move: str) -> S:
        """The state after a move, for a decision. A move that isn't in the table is refused."""
        target = self.moves.get((state, move))
        if target is None:
            cause = msg(
                "The {noun} {id} is {state}, so “{move}” is not possible.",
                noun=term(self.noun),
                id=id,
                state=term(state),
                move=move,
            )
            raise Refusal(Code.ILLEGAL_MOVE, cause, msg("Look at it again; somebody else may have been quicker."), id)
        return target

    def after(self, state: S, move: str) -> S:
        """The state after a move, for the fold. A move that isn't in the table is a KeyError: history is broken."""
        return self.moves[state, move]
