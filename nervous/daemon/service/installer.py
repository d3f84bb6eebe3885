"""Installs and removes the service, in the same way for every service manager."""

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
    # The path is not resolved, because the symbolic link is what selects the virtual environment.
    return Target(Path(sys.executable), SYSTEM_HOME if isinstance(manager, SystemUnit) else home.path)


def file_text(manager: Manager, target: Target) -> str:
    """Render the service file. It sets only NERVOUS_HOME and the PATH that checks need, and never a credential."""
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
    """Return the reason why the service can't be installed, if there is one."""
    if (present := manager.installed()) and present.home != target.home:
        cause = f"The service is installed for another home, {present.home}."
        return Refusal(
            Code.SERVICE_EXISTS, cause, f"Run `{manager.uninstall_command}` first. It keeps that home's data."
        )
    return _unsafe_for_system_account(target.program) if isinstance(manager, SystemUnit) else None


def _unsafe_for_system_account(program: Path) -> Refusal | None:
    """Refuse code that the service's account can't read, or that anybody but root can change.

    A separate account protects nothing if the everyday account can edit the code that it runs.
    """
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
    """Write the service file and start the service. On failure, put the earlier file back."""
    steps = manager.start_steps()
    with _refusing_file_errors(manager):
        before = manager.file.read_bytes() if manager.file.exists() else None
        _write_file(manager, text.encode(manager.encoding))
        try:
            _run_steps(steps)
        except Refusal:
            if before is None:
                with suppress(Refusal):
                    _run_steps(manager.stop_steps())
                manager.file.unlink()
            else:
                _write_file(manager, before)
            _run_steps(manager.cleanup_steps())
            raise


def uninstall(manager: Manager) -> None:
    with _refusing_file_errors(manager):
        _run_steps(manager.stop_steps())
        manager.file.unlink()
    _run_steps(manager.cleanup_steps())


def _write_file(manager: Manager, data: bytes) -> None:
    manager.file.parent.mkdir(parents=True, exist_ok=True)
    write_private(manager.file, data)
    manager.file.chmod(0o644)  # it holds no secret, and `doctor` reads it under any account


def _run_steps(steps: Iterable[Step]) -> None:
    for step in steps:
        try:
            run(*step.command)
        except Refusal:
            if not step.may_fail:
                raise


@contextmanager
def _refusing_file_errors(manager: Manager) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        remedy = "Run this with sudo." if isinstance(manager, SystemUnit) else "Check that folder's permissions."
        raise Refusal(Code.SERVICE_FAILED, f"{manager.file} can't be changed: {error.strerror}.", remedy) from None
