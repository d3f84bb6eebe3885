"""What every feature builds on: the household, a person, and how an operation is declared and run."""
