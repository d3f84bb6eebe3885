"""Edits the settings of Claude Code, Codex and OpenClaw so that their tool calls pass the gate, and undoes that."""
