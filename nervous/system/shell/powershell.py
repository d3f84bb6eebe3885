"""Walks the tree-sitter syntax tree of a PowerShell line, and collects its commands.

A cmdlet gets its full name in lower case, and its parameters become long options: `rm -Rec` is `remove-item --recurse`.
"""

import re
from functools import cache

import tree_sitter_powershell
from tree_sitter import Language, Node, Parser

from nervous.system.shell.model import ShellCommand
from nervous.system.shell.scope import Scope

_ALIASES = {
    "remove-item": "rm ri del erase rd rmdir",
    "get-content": "cat gc type",
    "get-childitem": "ls dir gci",
    "set-location": "cd sl chdir",
    "copy-item": "cp copy cpi",
    "move-item": "mv move mi",
    "invoke-webrequest": "iwr",
    "invoke-restmethod": "irm",
    "invoke-expression": "iex",
}
_CMDLETS = {alias: cmdlet for cmdlet, aliases in _ALIASES.items() for alias in aliases.split()}
_VERB_AND_NOUN = re.compile(
    r"(?:get|set|add|new|remove|clear|copy|move|invoke|out|send|publish|format|stop|push|pop|write|select|test|update|start|restart)-\w+"
)
# A parameter may be cut to any beginning. Where two share one, the first here is meant.
_PARAMETERS = ("recurse", "force", "whatif", "method", "body", "uri", "infile", "erroraction", "path", "literalpath")
# The grammar knows cmdlets' arguments, but fails on other programs': --name=value, @file, $HOME/path and a bare --.
# It is shown letters in their place, and the words are read from the real line.
_UNKNOWN_TO_THE_GRAMMAR = re.compile(rb"(?<=\s)(?:(?:--?[\w-]*+[=:]|@[\w.]|\$[\w:]++[\\/])[^\s;|&(){}'\"]*+|--(?=\s))")
_COMMA_IN_A_LIST = re.compile(rb"(?<=[\w\"'*]),(?= ?[A-Za-z]| ?\.{1,2}[\\/])")
_QUOTED_OR_PLAIN = re.compile(r"""'((?:[^']|'')*+)'|"((?:[^"`]|`.)*+)"|([^'"]++)""", re.DOTALL)
_VARIABLE = re.compile(r"\$\{?(?:env:)?(\w+)\}?", re.IGNORECASE)


def read(line: str, scope: Scope) -> None:
    """Adds the line's commands to `scope.script`."""
    source = line.encode("utf-8", "replace") + b"\n"
    shown = _UNKNOWN_TO_THE_GRAMMAR.sub(lambda found: b"x" * len(found[0]), _COMMA_IN_A_LIST.sub(b" ", source))
    root = Parser(_language()).parse(shown).root_node
    if root.has_error:
        scope.script.is_complete = False
    pending = [root]
    last = None
    while pending:
        node = pending.pop()
        if node.type == "command":
            is_piped = node.prev_sibling is not None and node.prev_sibling.type == "|"
            last = _command(source, node, scope, last if is_piped else None)
        elif node.type == "assignment_expression" and node.child_count == 3:
            name, _operator, value = (_text(source, child).strip() for child in node.children)
            if variable := _VARIABLE.fullmatch(name):
                scope.assign(variable[1].upper(), _unquoted(value, scope))
        pending += node.named_children[::-1]


@cache
def _language() -> Language:
    return Language(tree_sitter_powershell.language())


def _command(source: bytes, node: Node, scope: Scope, fed_by: ShellCommand | None) -> ShellCommand:
    name, elements = node.child_by_field_name("command_name"), node.child_by_field_name("command_elements")
    command = ShellCommand([], scope.folder, fed_by=fed_by)
    written = [_text(source, name).strip() if name else ""]
    for element in elements.children if elements else ():
        text = _text(source, element)
        if element.type == "command_argument_sep":
            written.append("")
        elif element.type != "redirection":
            written[-1] += text
        elif "&" not in text:
            files = command.appends if ">>" in text else command.overwrites
            files.append(_unquoted(text.rpartition(">")[2].strip(), scope))
    program, *arguments = [_unquoted(word.removesuffix(","), scope) for word in written if word] or [""]
    cmdlet = _CMDLETS.get(program.lower(), program.lower())
    if _VERB_AND_NOUN.fullmatch(cmdlet):
        command.words = [cmdlet, *map(_as_long_option, arguments)]
    else:
        command.words = [program, *arguments]
    scope.add(command)
    return command


def _as_long_option(word: str) -> str:
    if not word.startswith("-") or word.startswith("--"):
        return word
    name = word[1:].partition(":")[0].lower()
    if name == "rf":  # a Bash habit, which would fail here, but says what was meant
        return "--recurse"
    return "--" + next((each for each in _PARAMETERS if each.startswith(name)), name)


def _unquoted(word: str, scope: Scope) -> str:
    def piece(found: re.Match[str]) -> str:
        if found[1] is not None:
            return found[1].replace("''", "'")
        text = (found[2] or found[3] or "").replace("`", "")
        return _VARIABLE.sub(lambda variable: scope.value_of(variable[1].upper()), text)

    return _QUOTED_OR_PLAIN.sub(piece, word)


def _text(source: bytes, node: Node) -> str:
    return source[node.start_byte : node.end_byte].decode("utf-8", "replace")
