"""Installing and removing a service, alike for every manager."""

import os
import stat
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import nervous
from nervous.daemon.service.launchd import LaunchAgent
from nervous.daemon.service.manager import Manager, Step, Target, run
from nervous.daemon.service.systemd import ACCOUNT, SYSTEM_HOME, SystemUnit, UserUnit
from nervous.daemon.service.windows import LogonTask
from nervous.kernel.codes import Code
from nervous.kernel.refusal import Refusal
from nervous.store.files import write_private
from nervous.store.home import Home

MANAGERS: dict[str, Callable[[], Manager]] = {"systemd": UserUnit, "launchd": LaunchAgent, "windows": LogonTask}


def chosen_manager(name: str | None, system: bool) -> Manager:
    name = name or {"darwin": "launchd", "win32": "windows"}.get(sys.platform, "systemd")
    if os.name == "nt" and name != "windows":
        raise Refusal(Code.SERVICE_UNUSABLE, f"There is no {name} on Windows.", "Leave out --manager.")
    if system and name != "systemd":
        raise Refusal(Code.SERVICE_UNUSABLE, "--system is for systemd only.", "Leave it out.")
    return SystemUnit() if system else MANAGERS[name]()


def every_manager() -> list[Manager]:
    return [*(make() for make in MANAGERS.values()), SystemUnit()]


def target_of(manager: Manager, home: Home) -> Target:
    # Not resolved: the link is what selects the virtual environment.
    return Target(Path(sys.executable), SYSTEM_HOME if isinstance(manager, SystemUnit) else home.path)


def file_text(manager: Manager, target: Target) -> str:
    """The only variables are the home and the PATH that checks find their commands by. Never a credential."""
    environment = {"NERVOUS_HOME": str(target.home)}
    if not isinstance(manager, SystemUnit):
        folders = os.environ.get("PATH", os.defpath).split(os.pathsep)
        environment["PATH"] = os.pathsep.join(dict.fromkeys(each for each in folders if Path(each).is_absolute()))
    for value in (str(target.program), *environment.values()):
        if any(each < " " or each == "\x7f" or "\ud800" <= each <= "\udfff" for each in value):
            cause = f"{value!a} holds a character that a service's file can't."
            raise Refusal(Code.SERVICE_UNUSABLE, cause, "Use a folder with a plainer name.")
    return manager.write(target, environment)


def obstacle(manager: Manager, target: Target) -> Refusal | None:
    if (present := manager.installed()) and present.home != target.home:
        cause = f"The service is installed for another home, {present.home}."
        return Refusal(Code.SERVICE_EXISTS, cause, f"Run `{manager.removal}` first. It keeps that home's data.")
    return unsafe_to_share(target.program) if isinstance(manager, SystemUnit) else None


def unsafe_to_share(program: Path) -> Refusal | None:
    """A separate account protects nothing if the everyday one can edit the code that it runs."""
    for place in (program.parent, program.resolve(), Path(nervous.__file__).resolve()):
        for path in (place, *place.parents):
            facts = path.stat()
            if not facts.st_mode & (stat.S_IXOTH if path.is_dir() else stat.S_IROTH):
                cause = f"The account {ACCOUNT} could not run nervous, because {path} is closed to it."
            elif facts.st_uid != 0 or facts.st_mode & stat.S_IWOTH:
                cause = f"Somebody other than root can change {path}, and with it what the account {ACCOUNT} runs."
            else:
                continue
            return Refusal(Code.SERVICE_UNUSABLE, cause, "Install nervous as root in /opt/nervous, and run that one.")
    return None


def install(manager: Manager, text: str) -> None:
    """A failure leaves the service's file as it was."""
    steps = manager.starting()
    with _changing(manager):
        before = manager.file.read_bytes() if manager.file.exists() else None
        _put(manager, text.encode(manager.encoding))
        try:
            _take(steps)
        except Refusal:
            if before is None:
                with suppress(Refusal):
                    _take(manager.stopping())
                manager.file.unlink()
            else:
                _put(manager, before)
            _take(manager.after_removal())
            raise


def uninstall(manager: Manager) -> None:
    with _changing(manager):
        _take(manager.stopping())
        manager.file.unlink()
    _take(manager.after_removal())


def _put(manager: Manager, data: bytes) -> None:
    manager.file.parent.mkdir(parents=True, exist_ok=True)
    write_private(manager.file, data)
    manager.file.chmod(0o644)  # it holds no secret, and `doctor` reads it under any account


def _take(steps: Iterable[Step]) -> None:
    for step in steps:
        try:
            run(*step.command)
        except Refusal:
            if not step.may_fail:
                raise


@contextmanager
def _changing(manager: Manager) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        remedy = "Run this with sudo." if isinstance(manager, SystemUnit) else "Check that folder's permissions."
        raise Refusal(Code.SERVICE_FAILED, f"{manager.file} can't be changed: {error.strerror}.", remedy) from None
