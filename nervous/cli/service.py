"""`nervous service`: installs the daemon under the system's service manager, or removes it."""

import shlex
from collections.abc import Callable, Iterable, Iterator

import click

from nervous.cli.session import TerminalSession
from nervous.daemon.logs import log_path
from nervous.daemon.service import installer, systemd
from nervous.daemon.service.manager import Manager, Step, Target
from nervous.kernel.codes import Code
from nervous.kernel.refusal import Refusal
from nervous.sdk.terminal import Styled, confirm, show, with_session
from nervous.store.home import Home


def _options(command: Callable[..., None]) -> Callable[..., None]:
    managers = click.Choice(list(installer.MANAGERS))
    command = click.option("--manager", "name", type=managers, help="By default, this machine's.")(command)
    command = click.option("--system", is_flag=True, help="For systemd: at boot, under its own account.")(command)
    return click.option("--preview", is_flag=True, help="Only show what would be done.")(command)


@click.group()
def service() -> None:
    """Run the daemon in the background, from sign-in or boot."""


@service.command()
@_options
@with_session
def install(session: TerminalSession, preview: bool, system: bool, name: str | None) -> None:
    """Install the service and start it. Run it again after moving nervous."""
    manager = installer.chosen_manager(name, system)
    target = installer.target_of(manager, session.home)
    text = installer.file_text(manager, target)
    steps = manager.start_steps()
    obstacle = installer.obstacle(manager, target)
    answer = _answer(manager, target, steps) | {"text": text}
    plan = [
        Styled(f"Write {manager.file}:", bold=True),
        *(f"    {line}" for line in text.splitlines()),
        *_command_lines(steps),
    ]
    if preview:
        warning = [Styled(f"It would be refused. {obstacle}", fg="red")] if obstacle else []
        return show(answer | {"obstacle": obstacle and str(obstacle)}, [*plan, *warning])
    if obstacle:
        raise obstacle
    confirm("Install the service?", plan)
    installer.install(manager, text)
    notes = list(_next_steps(manager, target))
    return show(answer | {"notes": notes}, [Styled("The service is installed, and told to start.", bold=True), *notes])


@service.command()
@_options
@with_session
def uninstall(session: TerminalSession, preview: bool, system: bool, name: str | None) -> None:
    """End the service and remove it. Your data is kept."""
    manager = installer.chosen_manager(name, system)
    target = manager.installed()
    if target is None:
        remedy = (
            "There is nothing to remove." if system else "One that was installed with --system needs that here too."
        )
        raise Refusal(Code.NOT_FOUND, f"No service is installed at {manager.file}.", remedy)
    answer = _answer(manager, target, [*manager.stop_steps(), *manager.cleanup_steps()])
    kept = f"The data in {target.home} is kept." + (f" So is the account {systemd.ACCOUNT}." if system else "")
    plan = [
        *_command_lines(manager.stop_steps()),
        f"Delete {manager.file}",
        *_command_lines(manager.cleanup_steps()),
        kept,
    ]
    if preview:
        return show(answer, plan)
    confirm("Remove the service?", plan)
    installer.uninstall(manager)
    return show(answer, f"The service is removed. {kept}")


def _answer(manager: Manager, target: Target, steps: list[Step]) -> dict[str, object]:
    commands = [step.command for step in steps]
    return {"manager": manager.name, "file": str(manager.file), "home": str(target.home), "commands": commands}


def _command_lines(steps: Iterable[Step]) -> list[str]:
    return [f"Run: {shlex.join(step.command)}" for step in steps]


def _next_steps(manager: Manager, target: Target) -> Iterator[str]:
    command = "nervous"
    if isinstance(manager, systemd.SystemUnit):
        account = ["sudo", "-u", systemd.ACCOUNT, "env", f"NERVOUS_HOME={target.home}"]
        command = shlex.join([*account, str(target.program), "-P", "-m", "nervous"])
    elif isinstance(manager, systemd.UserUnit) and (fault := systemd.lingering_fault()):
        yield f"{fault.cause} {fault.remedy}"
    yield f"`{command} status` gives its address or, until it is set up, the one-time link."
    yield f"`{command} doctor` checks it. Its log is {log_path(Home(target.home))}"
    yield "If you have `nervous serve` running in a terminal, end that, so that the service can take over."
