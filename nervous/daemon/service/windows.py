"""A task for the Windows Task Scheduler, which starts when this user signs in."""

import getpass
import ntpath
import os
import subprocess
from collections.abc import Mapping
from pathlib import Path
from xml.etree import ElementTree
from xml.sax.saxutils import escape

import platformdirs

from nervous.daemon.service.manager import Manager, Step, Target
from nervous.kernel.codes import Code
from nervous.kernel.refusal import Refusal

# By default a task is ended after 72 hours, and on battery.
_TEMPLATE = """\
<?xml version="1.0" encoding="UTF-16"?>
<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <RegistrationInfo>
    <Description>nervous</Description>
    <Documentation>{home}</Documentation>
  </RegistrationInfo>
  <Triggers>
    <LogonTrigger><UserId>{user}</UserId></LogonTrigger>
  </Triggers>
  <Principals>
    <Principal id="Owner">
      <UserId>{user}</UserId>
      <LogonType>InteractiveToken</LogonType>
      <RunLevel>LeastPrivilege</RunLevel>
    </Principal>
  </Principals>
  <Settings>
    <MultipleInstancesPolicy>IgnoreNew</MultipleInstancesPolicy>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <ExecutionTimeLimit>PT0S</ExecutionTimeLimit>
    <RestartOnFailure><Interval>PT1M</Interval><Count>255</Count></RestartOnFailure>
  </Settings>
  <Actions Context="Owner">
    <Exec>
      <Command>"{program}"</Command>
      <Arguments>{arguments}</Arguments>
    </Exec>
  </Actions>
</Task>
"""


class LogonTask(Manager):
    name = "windows"
    encoding = "utf-16"

    def __init__(self) -> None:
        self.file = platformdirs.user_config_path("nervous-service", appauthor=False) / "task.xml"
        # Tasks of all users share one list of names.
        self._task = ("/TN", f"nervous-{getpass.getuser()}")

    def write(self, target: Target, environment: Mapping[str, str]) -> str:
        """A task can't set environment variables, so a line of Python sets the home. The task inherits the user's
        PATH.
        """
        windowless = target.program.with_name("pythonw.exe")
        program = str(windowless if windowless.exists() else target.program)
        if any(ntpath.expandvars(f"%{name}%") != f"%{name}%" for name in program.split("%")[1:-1] if name):
            cause = f"Windows would take a part of {program} for a variable."
            raise Refusal(Code.SERVICE_UNUSABLE, cause, "Install nervous in a folder without % in its name.")
        # The scheduler expands %NAME% and $(Arg0), and has no escape for either.
        home = ascii(str(target.home)).replace("%", r"\x25").replace("$", r"\x24")
        line = f"import os; os.environ['NERVOUS_HOME'] = {home}; from nervous.__main__ import main; main()"
        values = {
            "home": str(target.home),
            "user": "\\".join(filter(None, [os.environ.get("USERDOMAIN"), getpass.getuser()])),
            "program": program,
            "arguments": subprocess.list2cmdline(["-P", "-c", line, "serve"]),
        }
        return _TEMPLATE.format_map({name: escape(value) for name, value in values.items()})

    def read(self, text: str) -> Target:
        found = {each.tag.partition("}")[2]: each.text or "" for each in ElementTree.fromstring(text).iter()}
        return Target(Path(found["Command"][1:-1]), Path(found["Documentation"]))

    def start_steps(self) -> list[Step]:
        create = Step(("schtasks", "/Create", *self._task, "/XML", str(self.file), "/F"))
        return [self._end_step(), create, Step(("schtasks", "/Run", *self._task))]

    def stop_steps(self) -> list[Step]:
        return [self._end_step(), Step(("schtasks", "/Delete", *self._task, "/F"))]

    def _end_step(self) -> Step:
        return Step(("schtasks", "/End", *self._task), may_fail=True)
