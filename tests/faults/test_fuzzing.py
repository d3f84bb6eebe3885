"""Requests made from the OpenAPI document, fitting and not. FUZZ_EXAMPLES=100 makes it the long run."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tools import ROOT

# As the owner these would end the run's session, or act on a made-up address or command. An assistant can only ask.
NOT_AS_OWNER = (
    r"/(session\.close|(system|household)\.stop|channel\.open|gate\.perform|batch\.run|task\.submit"
    r"|backup\.arrange|person\.import)$"
)


@pytest.mark.long
@pytest.mark.parametrize("who", ["owner", "assistant"])
def test_no_request_gets_a_500(machine, tmp_path, who):
    machine.init()
    (machine.home / "config.toml").write_text("[server]\nrequests_per_second = 100000")
    token, chosen = machine.serve().owner_token(), ["--exclude-path-regex", NOT_AS_OWNER]
    if who == "assistant":
        token = machine.post("principal.enrol", token, name="fuzzer").json()["token"]
        chosen = ["--include-path-regex", NOT_AS_OWNER, "--exclude-path-regex", "stop|channel"]
    run = subprocess.run(
        [
            *(Path(sys.executable).with_name("schemathesis"), "run", ROOT / "contracts/openapi.json", *chosen),
            *("--url", machine.url, "--header", f"Authorization: Bearer {token}", "--suppress-health-check", "all"),
            *("--checks", "not_a_server_error,response_schema_conformance", "--phases", "fuzzing"),
            *("--max-examples", os.environ.get("FUZZ_EXAMPLES", "5"), "--seed", "1", "--generation-database", "none"),
        ],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout[-6_000:] + run.stderr
    assert " ERROR " not in machine.log.read_text()
    assert any(event["type"] == "request.refused" for event in machine.json("log"))
    assert machine.json("audit")["ok"]
