"""The migrations of a person's ledger file. A released one never changes: a change of tables is a new migration."""

from importlib.resources import files

from sqlite_utils import Database, Migrations

migrations = Migrations("ledger")


@migrations()
def format_1(db: Database) -> None:
    # executescript would commit in the middle of the migration's transaction.
    for statement in files(__package__).joinpath("ledger_format_1.sql").read_text("utf-8").split(";"):
        db.execute(statement)
    db.execute("PRAGMA user_version = 1")


@migrations()
def format_2(db: Database) -> None:
    # No table changes. The ledger may now hold `task.restored`, which a reader of format 1 can't fold.
    db.execute("PRAGMA user_version = 2")
