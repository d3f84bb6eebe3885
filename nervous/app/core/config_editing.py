"""Changes settings in config.toml, and leaves the rest of the file as it was written."""

import threading
import tomllib
from collections.abc import Mapping

from nervous.app.core.household import Household
from nervous.kernel.codes import Code
from nervous.kernel.messages import msg
from nervous.kernel.refusal import Refusal
from nervous.store.files import write_private

_EDITING = threading.Lock()


def change_settings(household: Household, table: str, values: Mapping[str, str | int]) -> None:
    """The new values apply at once. No refusal quotes the file or a value, since either may hold a secret."""
    import tomlkit  # slow to load

    path = household.home.config.resolve()  # so that a symbolic link is written through, not replaced
    with _EDITING:
        try:
            document = tomlkit.parse(path.read_text("utf-8-sig") if path.exists() else "")
            household.settings.model_validate(document.unwrap())
            document.setdefault(table, {}).update(values)
            text = document.as_string()
            settings = household.settings.model_validate(tomllib.loads(text))
            write_private(path, text.encode())
        except (ValueError, tomlkit.exceptions.TOMLKitError):
            cause = msg("{path} has a mistake, so it was not changed.", path=path)
            raise Refusal(Code.BAD_CONFIG, cause, msg("Correct what `nervous doctor` names, and try again.")) from None
        except OSError as error:
            cause = msg("{path} can't be changed: {reason}.", path=path, reason=error.strerror)
            raise Refusal(Code.BAD_CONFIG, cause, msg("Check its permissions.")) from None
        household.settings = settings
