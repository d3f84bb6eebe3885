import pytest

from nervous.system.shell.arguments import split_arguments
from nervous.system.shell.parse import parse_line


def commands(line, dialect="bash"):
    script = parse_line(line, "/project", "/home/me", dialect)
    assert script.is_complete
    return script.commands


def runs_git_push(line, dialect="bash"):
    return any((each.program, each.arguments.subcommand) == ("git", "push") for each in commands(line, dialect))


@pytest.mark.parametrize(
    "line",
    [
        "make && /usr/bin/git -C app -c a=b push",
        "'git' \"pu\"sh",
        "git pu\\\nsh",
        "GIT_TRACE=1 sudo -u me env A=1 timeout 5 git push",
        "echo $(git push) `ls`",
        'echo "${NOTHING:-$(git push)}"',
        "bash -euc 'cd app; git push'",
        "echo 'git push' | sh",
        "sh <<'END'\ngit push\nEND",
        "cat <<END | wc && git push\nit's text\nEND",
        "cat <<END\n$(git push)\nEND",
        "echo origin | xargs -n1 git push",
        "find . -name .git -execdir git push \\;",
        "ssh -p 22 me@server 'cd /srv && git push'",
        "for each in a b; do if true; then (git push); fi; done",
        "eval git push",
        "python - <<'END' 2>&1 | tail -5; git push\nprint('it')\nEND",
        "cat <<A <<B; ls\none\nA\n$(git push)\nB",
        "sh <<'END' 2>&1 | tail\ngit push\nEND",
        "mise exec node@20 -- git push",
        """python -c 'import subprocess; subprocess.run(["git", "push"])'""",
        "G=git; $G push",
        "git >log push",
        "pwsh -Command 'git push'",
    ],
)
def test_a_command_is_found_however_it_is_started(line):
    assert runs_git_push(line)


@pytest.mark.parametrize(
    "line",
    [
        "git stash push",
        "git commit -m 'then git push'",
        "git commit -m \"$(cat <<'END'\ngit push\nEND\n)\"",
        "cat > notes <<'END'\n$(git push)\ngit push\nEND",
        "echo git push # git push",
        "command -v git push",
        "cat > a <<'END'; ls\ngit push\nEND",
        "grep -r 'git push' .",
    ],
)
def test_text_is_not_a_command(line):
    assert not runs_git_push(line)


@pytest.mark.parametrize(
    "line", ["git.exe push --force-with-lease=main", '& "C:\\Program Files\\Git\\git.exe" push', "if ($a) { git push }"]
)
def test_powershell_is_read_too(line):
    assert runs_git_push(line, "powershell")


def test_a_cmdlet_gets_its_full_name_and_parameters():
    (command,) = commands('rm -r -Fo "$env:USERPROFILE\\a b"', "powershell")
    assert command.words == ["remove-item", "--recurse", "--force", "/home/me\\a b"]


def test_cd_lasts_until_its_subshell_ends():
    found = commands("cd sub; (cd ~/other && one); two; cd -; three")
    folders = {each.program: each.folder for each in found}
    assert [folders[name] for name in ("one", "two", "three")] == ["/home/me/other", "/project/sub", "/project"]


def test_a_redirection_belongs_to_the_last_command():
    first, last = commands("one && two < in > out 2>&1 >> log")
    assert (first.overwrites, last.reads, last.overwrites, last.appends) == ([], ["in"], ["out"], ["log"])


@pytest.mark.parametrize("flags", ["-rf", "-fr", "-R -f", "--force --recursive", "--rec --force", "x -vfr"])
def test_options_are_the_same_in_any_spelling(flags):
    arguments = split_arguments("rm", flags.split())
    assert arguments.has("--recursive")
    assert arguments.has("--force")


def test_an_options_value_is_no_operand_and_an_operand_after_two_dashes_is_no_option():
    assert split_arguments("curl", ["-sSXPOST", "-H", "a: b", "host"]).options["--request"] == ["POST"]
    assert split_arguments("curl", ["-sSXPOST", "-H", "a: b", "host"]).operands == ["host"]
    assert not split_arguments("rm", ["--", "-r"]).has("--recursive")


@pytest.mark.parametrize("line", ["echo 'open", "$(" * 3_000 + ")" * 3_000, "sudo " * 50 + "ls"])
def test_a_line_that_cannot_be_read_says_so(line):
    assert not parse_line(line, "/", "/home/me").is_complete


@pytest.mark.parametrize("piece", ["true && ", "a | ", "cd a; ", "A=$A$A.; ", "x "])
def test_a_line_of_thousands_of_pieces_is_read_to_its_end(piece):
    assert commands(piece * 8_000 + "ls")[-1].words[-1] == "ls"
