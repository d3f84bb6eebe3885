"""Turns calendar files into one day's brief. Nothing here touches the ledger or the network."""
