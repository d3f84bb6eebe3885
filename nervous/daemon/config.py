"""Reads config.toml. A running daemon keeps the last good one."""

import difflib
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from nervous.app.core.settings import Settings
from nervous.kernel.codes import Code
from nervous.kernel.refusal import Refusal

_REMEDY = "Correct it; config.example.toml shows every setting."


def read_config(path: Path, model: type[Settings]) -> Settings:
    try:
        return model.model_validate(tomllib.loads(path.read_text("utf-8-sig")))
    except FileNotFoundError:
        return model()
    except ValidationError as error:
        faults = "; ".join(_describe(fault, model) for fault in error.errors())
        raise Refusal(Code.BAD_CONFIG, f"{path}: {faults}.", _REMEDY) from None
    except tomllib.TOMLDecodeError as error:
        raise Refusal(Code.BAD_CONFIG, f"{path} is not valid TOML: {error}.", _REMEDY) from None
    except UnicodeError:
        raise Refusal(Code.BAD_CONFIG, f"{path} is not in UTF-8, as TOML must be.", "Save it again as UTF-8.") from None
    except OSError as error:
        raise Refusal(Code.BAD_CONFIG, f"{path} can't be read: {error.strerror}.", "Check its permissions.") from None


def _describe(fault: Mapping[str, Any], model: type[Settings]) -> str:
    key = ".".join(map(str, fault["loc"]))
    if fault["type"] != "extra_forbidden":
        return f"{key}: {fault['msg'].removeprefix('Value error, ')}"
    defaults = model().model_dump()
    known = [*defaults, *(f"{table}.{name}" for table, names in defaults.items() for name in names)]
    close = difflib.get_close_matches(key, known, n=1, cutoff=0.5)
    return f"{key} is not a setting" + (f" (did you mean {close[0]}?)" if close else "")
