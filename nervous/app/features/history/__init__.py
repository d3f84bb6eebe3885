"""Reading, auditing and forgetting what the ledger holds."""
