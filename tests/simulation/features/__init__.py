"""One file for each feature: its part of the model, its steps and its checks."""
