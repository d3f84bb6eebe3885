import os

CODEX_CONFIG = """model = "fake"
model_provider = "fake"
check_for_update_on_startup = false
[analytics]
enabled = false
[features]
plugins = false
apps = false
[model_providers.fake]
name = "fake"
base_url = "{url}/v1"
wire_api = "responses"
"""


def scratch_user(folder, model, *, is_patient=True):
    """The environment of a user whose Claude Code and Codex talk to the fake model, and to nothing else."""
    (folder / ".codex").mkdir(parents=True)
    # On a busy machine our MCP server can take longer to start than Codex waits for it.
    patience = "mcp_optional_startup_grace_ms = 60000\n" if is_patient else ""
    (folder / ".codex/config.toml").write_text(patience + CODEX_CONFIG.format(url=model.url))
    return {
        "HOME": str(folder),
        "PATH": os.environ["PATH"],
        "ANTHROPIC_BASE_URL": model.url,
        "ANTHROPIC_API_KEY": "not-a-key",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "DISABLE_AUTOUPDATER": "1",
    }
