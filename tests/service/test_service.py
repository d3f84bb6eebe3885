"""No service manager runs here. The files are real, and so is the daemon that their command lines start."""

import json
import os
import plistlib
import re
import shlex
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from nervous.daemon.service import installer
from nervous.daemon.service.manager import Target
from nervous.daemon.service.systemd import SystemUnit
from tests.support.daemon import Machine, eventually
from tests.support.world import PASSPHRASE, files_holding, refused

AWKWARD = """a b 'c' "d" %h 100% $HOME ${x} \\n & <é>"""
each_manager = pytest.mark.parametrize("manager", installer.MANAGERS)


@pytest.fixture(scope="session")
def validate(program):
    analyze = program("systemd-analyze")

    def validate(unit, *options):
        """Return the unit as systemd itself parses it."""
        environment = {"XDG_RUNTIME_DIR": str(unit.parent), "HOME": str(unit.parent)}
        command = [analyze, *options, "verify", str(unit)]
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert (done.returncode, [line for line in done.stderr.splitlines() if "nervous" in line]) == (0, [])
        return subprocess.run(command, env=environment | {"SYSTEMD_LOG_LEVEL": "debug"}, capture_output=True).stdout

    return validate


def python_in(folder):
    folder.symlink_to(sys.prefix)
    return folder / "bin" / "python"


def from_unit(file):
    def words(key):
        return shlex.split(" ".join(re.findall(rf"^{key}=(.*)", file.read_text(), re.M)))

    def expanded(word, marks):
        assert not re.search(f"[{marks}]", re.sub(rf"([{marks}])\1", "", word)), "systemd would expand this"
        return re.sub(rf"([{marks}])\1", r"\1", word)

    command = [expanded(word, "%$") for word in words("ExecStart")]
    return command, dict(expanded(word, "%").split("=", 1) for word in words("Environment"))


def from_plist(file):
    agent = plistlib.loads(file.read_bytes())
    return agent["ProgramArguments"], agent["EnvironmentVariables"]


def from_task(file):
    task = ElementTree.parse(file)
    arguments = task.findtext(".//{*}Arguments")
    assert not set("%$") & set(arguments)
    assert task.findtext(".//{*}ExecutionTimeLimit") == "PT0S"
    # On Windows a backslash is special only before a quote.
    before, line, after = re.fullmatch(r'(.*?) "(.*)" (\w+)', arguments).groups()
    return [task.findtext(".//{*}Command")[1:-1], *before.split(), line.replace('\\"', '"'), after], {}


@pytest.mark.parametrize(
    ("manager", "read"),
    [
        ("systemd", from_unit),
        pytest.param("launchd", from_plist, marks=pytest.mark.long),
        pytest.param("windows", from_task, marks=pytest.mark.long),
    ],
)
def test_the_installed_command_serves_the_home_and_status_gives_the_link(calls, tmp_path, manager, read):
    machine = Machine(tmp_path / f"home {AWKWARD}")
    machine.home.mkdir(0o700)
    (machine.home / "config.toml").write_text("[server]\nport = 0")
    install = [python_in(tmp_path / AWKWARD), "-m", "nervous", "service", "install", "--manager", manager, "--json"]
    done = subprocess.run(install, env=os.environ | machine.environment, capture_output=True, check=True)
    command, environment = read(Path(json.loads(done.stdout)["file"]))

    streams = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, env=environment, cwd=tmp_path, **streams) as daemon:
        try:
            eventually((machine.home / "daemon.json").exists)
            invitation = re.search(r"/welcome/([\w-]+)", machine.refusal("status")["remedy"])[1]
            assert invitation not in machine.run("doctor").stdout
            assert files_holding(machine.home, invitation) == ["daemon.json"]
        finally:
            daemon.terminate()
        assert (daemon.stderr.read(), daemon.wait()) == (b"", 0)


@pytest.mark.parametrize("folder", ["a b %h 100%", AWKWARD])
def test_systemd_accepts_the_user_unit_and_reads_the_same_home(validate, calls, tmp_path, folder):
    manager, target = (
        installer.chosen_manager("systemd", False),
        Target(python_in(tmp_path / folder), Path("/", AWKWARD)),
    )
    installer.install(manager, installer.file_text(manager, target))
    assert f"Environment: NERVOUS_HOME=/{AWKWARD}\n" in validate(manager.file, "--user").decode()
    assert "\nStandardOutput=null\n" in manager.file.read_text()


def test_the_system_unit_has_an_account_and_a_home_of_its_own(validate, calls, tmp_path):
    manager = SystemUnit(tmp_path / "etc")
    installer.install(manager, installer.file_text(manager, installer.target_of(manager, None)))
    reading = validate(manager.file).decode()
    assert "User: nervous\n" in reading
    assert re.findall("Environment: (.*)", reading) == ["NERVOUS_HOME=/var/lib/nervous"]
    assert calls()[0].startswith("useradd --system ")
    installer.uninstall(manager)
    assert calls()[-2:] == ["systemctl disable --now nervous.service", "systemctl daemon-reload"]


def test_the_system_service_refuses_a_program_that_its_account_could_not_run(tmp_path):
    assert "is closed to it" in installer.obstacle(SystemUnit(tmp_path), Target(tmp_path / "python", tmp_path)).cause


@each_manager
def test_awkward_paths_are_read_back_as_they_were_written(calls, manager):
    manager, target = (
        installer.chosen_manager(manager, False),
        Target(Path("/", AWKWARD, "python"), Path("/", AWKWARD)),
    )
    installer.install(manager, installer.file_text(manager, target))
    assert manager.installed() == target
    with refused("service_unusable"):
        installer.file_text(manager, Target(target.program, Path("/two\nlines")))


@each_manager
def test_the_preview_is_what_is_done_and_uninstall_keeps_the_data(machine, calls, manager):
    machine.home.mkdir()
    (machine.home / "kept").touch()
    preview = machine.json("service", "install", "--manager", manager, "--preview")
    file = Path(preview["file"])
    assert (calls(), file.exists()) == ([], False)

    machine.json("service", "install", "--manager", manager, owner=True)
    assert calls()[: len(preview["commands"])] == list(map(" ".join, preview["commands"]))
    assert file.read_text("utf-16" if manager == "windows" else "utf-8") == preview["text"]
    assert PASSPHRASE not in preview["text"]

    removal = machine.json("service", "uninstall", "--manager", manager)["commands"]
    assert calls()[-len(removal) :] == list(map(" ".join, removal))
    assert (file.exists(), (machine.home / "kept").exists()) == (False, True)


def test_a_failed_install_leaves_nothing(machine, calls, tmp_path):
    refusal = machine.refusal("service", "install", FAILING="restart")
    assert (refusal["code"], "Failed to connect to bus" in refusal["cause"]) == ("service_failed", True)
    assert list(tmp_path.rglob("nervous.service")) == []
    assert machine.refusal("service", "uninstall")["code"] == "not_found"


def test_another_homes_service_or_a_strangers_file_is_not_replaced(machine, calls, tmp_path):
    file = Path(machine.json("service", "install")["file"])
    assert machine.refusal("service", "install", NERVOUS_HOME=str(tmp_path / "other"))["code"] == "service_exists"
    file.write_text("[Service]\nExecStart=/bin/true\n")
    assert machine.refusal("service", "install")["code"] == "service_exists"
    assert file.read_text() == "[Service]\nExecStart=/bin/true\n"
