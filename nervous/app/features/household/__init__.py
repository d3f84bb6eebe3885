"""The people on one daemon, what they share with each other, and the trial."""
