"""The ledger's own events, and signed checkpoints. See contracts/ledger.md."""

from dataclasses import dataclass, replace

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from nervous.kernel.codes import Code
from nervous.kernel.events import Event
from nervous.kernel.header import Count, Digest, Header, Id, Signature, hash_of
from nervous.kernel.messages import msg
from nervous.kernel.refusal import Refusal
from nervous.kernel.state import Record, State, require

FORMAT = 2
SYSTEM = "system"


@dataclass(frozen=True, slots=True)
class System(Record):
    table = "system"
    ledger: str
    public_key: str
    owner: str
    stopped_at: int | None = None


@dataclass(frozen=True, slots=True)
class Forgotten(Record):
    """Marks that the subject's content from before event `seq` has been erased."""

    table = "forgotten"
    seq: int


class LedgerCreated(Event):
    """The record was started."""

    type = "ledger.created"
    format: Count
    public_key: Digest
    owner: Id

    def apply(self, state: State, header: Header) -> None:
        if not 1 <= self.format <= FORMAT:
            raise too_new(self.format)
        state.put(System(SYSTEM, header.subject, self.public_key, self.owner))


class LedgerImported(Event):
    """The record was moved here, and goes on under a new key."""

    type = "ledger.imported"
    public_key: Digest
    signature: Signature  # the earlier key's checkpoint of the event before this one

    def apply(self, state: State, header: Header) -> None:
        state.put(replace(system(state), public_key=self.public_key))


class ContentForgotten(Event):
    """Content was permanently erased."""

    type = "content.forgotten"

    def apply(self, state: State, header: Header) -> None:
        state.put(Forgotten(header.subject, header.seq))


def too_new(format: int, what: object | None = None) -> Refusal:
    """The refusal for data that a later release wrote. `what` is a file's path or a message that names it."""
    cause = msg(
        "{what} is in format {format}, and this version of nervous reads up to format {limit}.",
        what=what or msg("The record"),
        format=format,
        limit=FORMAT,
    )
    return Refusal(Code.STORE_TOO_NEW, cause, msg("Upgrade nervous. Nothing was changed."))


def system(state: State) -> System:
    return require(state, System, SYSTEM)


@dataclass(frozen=True)
class Checkpoint:
    """A signed statement that the ledger's event number `seq` has this hash."""

    ledger: Id
    seq: Count
    hash: Digest
    signature: str

    @classmethod
    def sign(cls, key: Ed25519PrivateKey, ledger: str, seq: int, hash: str) -> "Checkpoint":
        return cls(ledger, seq, hash, key.sign(_statement(ledger, seq, hash)).hex())

    def is_signed_by(self, public_key: str) -> bool:
        return is_signed(_statement(self.ledger, self.seq, self.hash), self.signature, public_key)


def is_signed(statement: bytes, signature: str, public_key: str) -> bool:
    try:
        Ed25519PublicKey.from_public_bytes(bytes.fromhex(public_key)).verify(bytes.fromhex(signature), statement)
    except (InvalidSignature, ValueError):
        return False
    return True


def fingerprint(public_key: str) -> str:
    digest = hash_of(bytes.fromhex(public_key))
    return "-".join(digest[start : start + 4] for start in range(0, 32, 4))


def _statement(ledger: str, seq: int, hash: str) -> bytes:
    return f"nervous-checkpoint-1\n{ledger}\n{seq}\n{hash}\n".encode("ascii")
