import ast
from pathlib import Path

ALLOWED = ("nervous.kernel", "nervous.store", "tests.support.kernel", "tests.support.state")
TESTS = Path(__file__).parents[1]


def imported_by(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{each.name}" for each in node.names)
        elif isinstance(node, ast.Import):
            yield from (each.name for each in node.names)


def test_the_kernels_tests_import_nothing_above_the_kernel_and_the_store():
    for path in [*TESTS.glob("kernel/*.py"), TESTS / "support/kernel.py", TESTS / "support/state.py"]:
        ours = [name for name in imported_by(path) if name.startswith(("nervous", "tests"))]
        assert [name for name in ours if not name.startswith(ALLOWED)] == [], path.name
