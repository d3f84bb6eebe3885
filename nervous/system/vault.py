"""Encrypts (seals) secrets under one key, kept in the OS keyring or, where there is none, in an owner-only file."""

import os
import threading
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Literal

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from nervous.kernel.codes import Code
from nervous.kernel.messages import msg
from nervous.kernel.refusal import Refusal
from nervous.store.files import write_private
from nervous.store.registry import Registry

_SERVICE = "nervous"
# What the registry records: "keyring" or "file", and the name of the entry in the keyring.
_PLACE = "vault_key"
_ACCOUNT = "vault_account"
_NONCE_BYTES = 12
_UNLOCK_TIMEOUT_SECONDS = 20


class Vault:
    """The key is made for the first secret. Where it is kept is recorded then, and no other key is ever made."""

    def __init__(self, registry: Registry, key_file: Path) -> None:
        self._registry = registry
        self._key_file = key_file
        self._cipher: AESGCM | None = None
        self._lock = threading.Lock()
        self._attempt: threading.Thread | None = None
        self._has_failed = False

    @property
    def place(self) -> str | None:
        return self._registry.choice(_PLACE)

    def state(self) -> Literal["unused", "open", "locked"]:
        if self.place is None:
            return "unused"
        if self._cipher is None and not self._has_failed:
            self.retry().join(1)
        return "locked" if self._cipher is None else "open"

    def retry(self) -> threading.Thread:
        """Tries to fetch the key, on a thread of its own because a keyring may wait at a prompt indefinitely."""
        with self._lock:
            if self._attempt is None or (self._cipher is None and not self._attempt.is_alive()):
                self._attempt = threading.Thread(target=self._unlock, name="vault", daemon=True)
                self._attempt.start()
            return self._attempt

    def seal(self, owner: str, secret: str) -> bytes:
        """Encrypts a secret. `owner` is authenticated with it, so it can't be moved to another person or subject."""
        nonce = os.urandom(_NONCE_BYTES)
        return nonce + self._opened().encrypt(nonce, secret.encode(), owner.encode())

    def unseal(self, owner: str, sealed: bytes) -> str:
        try:
            return self._opened().decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], owner.encode()).decode()
        except InvalidTag:
            cause = msg("A stored secret doesn't open with the vault's key.")
            raise Refusal(
                Code.SECRET_UNREADABLE, cause, msg("Remove what it belongs to, and add that again.")
            ) from None

    def readable(self, person: str, sealed: Mapping[str, bytes]) -> dict[str, str] | None:
        """Decrypts a person's secrets by subject, skipping any under another key. None while the vault is locked."""
        if sealed and self.state() != "open":
            return None
        values = {}
        for subject, secret in sealed.items():
            with suppress(Refusal):
                values[subject] = self.unseal(f"{person}/{subject}", secret)
        return values

    def fault(self) -> Refusal | None:
        return self.locked() if self.state() == "locked" else None

    def locked(self) -> Refusal:
        if self.place == "file":
            remedy = msg("Put {key_file} back; no other key will be made.", key_file=self._key_file)
        else:
            remedy = msg(
                "Unlock this computer's keyring, usually by signing in to its desktop; no other key will be made."
            )
        return Refusal(
            Code.VAULT_LOCKED, msg("Vault locked, retrying: the key to your secrets can't be reached."), remedy
        )

    def _opened(self) -> AESGCM:
        if self._cipher is None:
            self.retry().join(_UNLOCK_TIMEOUT_SECONDS)
        if self._cipher is None:
            raise self.locked()
        return self._cipher

    def _unlock(self) -> None:
        try:
            place = self.place or self._make_key()
            key = self._key_file.read_text("ascii") if place == "file" else self._keyring_entry()
            self._cipher = AESGCM(bytes.fromhex(key or ""))
        except Exception:  # each keyring backend has errors of its own, and all mean "not now"
            self._has_failed = True

    def _make_key(self) -> str:
        import keyring  # slow to load

        # The placeholder backends that mean "there is no keyring" have priorities below 1.
        place = "keyring" if keyring.get_keyring().priority >= 1 else "file"
        key = AESGCM.generate_key(256).hex()
        if place == "file":
            write_private(self._key_file, key.encode())
        else:
            if self._registry.choice(_ACCOUNT) is None:
                self._registry.choose_once(_ACCOUNT, f"vault-{os.urandom(8).hex()}")
            keyring.set_password(_SERVICE, str(self._registry.choice(_ACCOUNT)), key)
        self._registry.choose_once(_PLACE, place)
        return place

    def _keyring_entry(self) -> str | None:
        import keyring  # slow to load

        return keyring.get_password(_SERVICE, str(self._registry.choice(_ACCOUNT)))
