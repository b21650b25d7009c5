"""The main job, through curl alone, exactly as the manual shows it."""

import os
import re
import subprocess
from pathlib import Path

MANUAL = Path(__file__).parents[2] / "docs" / "api.md"


def test_the_manuals_curl_commands_give_a_bundle_that_audits(project, served):
    script = re.search(r"```bash\n(.*?)```", MANUAL.read_text(), re.DOTALL)[1]
    variables = {
        "PATH": os.environ["PATH"],
        "TOKEN": served.owner_token,
        "PROJECT": f"{served.origin}/v1/projects/{served.name}",
    }
    subprocess.run(
        ["bash", "-e", "-o", "pipefail", "-c", script],
        cwd=project.folder,
        env=variables,
        check=True,
        timeout=120,
    )
    report = project.run("audit", "bundle.zip", "--key", "ledger.key")
    answer = report["questions"][-1]["answers"][-1]
    assert (answer["name"], answer["state"], answer["verified"]) == ("verdict", "standing", True)
