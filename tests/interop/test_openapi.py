"""Schemathesis holds every route to the OpenAPI document."""

import subprocess
import sys
from pathlib import Path

# A body can fit its schema and still be refused, as a workflow whose steps form a circle is.
# Adding a webhook is left out, so that no generated address is ever looked up, and so is sharing,
# which would make routes public while their need of a token is being checked.
SETTINGS = """
[parameters]
"path.project" = "trial"
"path.step" = "read"

[checks]
positive_data_acceptance.expected-statuses = ["2xx", "400", "401", "403", "404", "409", "422"]

[[operations]]
include-operation-id = ["get_result", "list_rows"]
parameters = { "path.run" = "last", "path.name" = "quotes" }

[[operations]]
include-operation-id = "get_run"
parameters = { "path.run" = "last" }

[[operations]]
include-method = "POST"
include-path = "/v1/projects/{project}/webhooks"
enabled = false

[[operations]]
include-operation-id = "set_sharing"
enabled = false
"""


def test_no_request_gets_a_server_error_or_a_reply_that_departs_from_the_document(
    project, served, owner
):
    hook = owner.post("webhooks", json={"url": f"{served.origin}/nothing", "type": "ledger.*"})
    assert hook.status_code == 200, hook.text
    (project.folder / "schemathesis.toml").write_text(SETTINGS)
    command = [Path(sys.executable).with_name("schemathesis"), "run", "--no-color"]
    command += [f"{served.origin}/openapi.json", "--seed", "1", "--max-examples", "30"]
    command += ["--header", f"Authorization: Bearer {served.owner_token}"]
    ran = subprocess.run(command, cwd=project.folder, capture_output=True, text=True, check=False)
    assert ran.returncode == 0, ran.stdout
    assert project.run("audit")["outcome"] == "verified"
