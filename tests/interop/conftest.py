"""A served project, for tests that hold warrant to other people's libraries.

WARRANT_BIN names the binary under test.
"""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import httpx
import pytest


@dataclass
class Project:
    """A ledger in a folder of its own. Its commands see none of the caller's environment."""

    folder: Path

    def start(self, *arguments, **options):
        return subprocess.Popen(
            [Path(os.environ["WARRANT_BIN"]).resolve(), *arguments, "--json"],
            cwd=self.folder,
            env={"WARRANT_HOME": str(self.folder / "home"), "WARRANT_ACTOR": "Ada"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            **options,
        )

    def run(self, *arguments):
        """The reply of a command that must succeed."""
        process = self.start(*arguments)
        output, _ = process.communicate()
        assert process.returncode == 0, output
        return json.loads(output)

    def token(self, role, *options):
        return self.run("token", "create", "--role", role, *options)["token"]


@dataclass
class Served:
    origin: str
    name: str
    owner_token: str

    def client(self, token):
        """A client whose paths follow the project's address."""
        return httpx.Client(
            base_url=f"{self.origin}/v1/projects/{self.name}/",
            headers={"Authorization": f"Bearer {token}"},
            trust_env=False,
            timeout=60,
        )


WORKFLOW = """
id: pumps
question: Do the pumps work?
steps:
  - id: frame
    type: sample
    spec: {method: all}
    outputs: [{name: villages, type: source_set}]
  - id: read
    type: code
    inputs: [villages]
    spec:
      model: keywords
      instruction: Mark what is said about the pump.
      columns:
        - name: state
          type: category
          means: how the pump is
          values:
            - {name: broken, means: it gives no water, keywords: [broke]}
            - {name: working, means: it gives water, keywords: [works]}
    outputs: [{name: quotes, type: quotes}]
  - id: count
    type: compute
    inputs: [quotes]
    spec:
      figures:
        broken: {reduce: share, over: units, where: {state: broken}}
    outputs: [{name: figures, type: table}]
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """Two sources, a finished run, and an accepted answer that an edit has made stale."""
    project = Project(tmp_path_factory.mktemp("project"))

    def add_source(name, text):
        (project.folder / f"{name}.txt").write_text(text, encoding="utf-8")
        project.run("source", "add", f"{name}.txt")

    project.run("init", "--name", "trial")
    add_source("north", "In Mũrang'a the pump broke. 水がない 🚱")
    add_source("south", 'They said "the pump works".\nIt was May.')
    (project.folder / "pumps.yaml").write_text(WORKFLOW)
    project.run("accept", project.run("run", "pumps.yaml")["run"] + "/figures")
    add_source("south", "Later the pump broke.")
    return project


@pytest.fixture(scope="module")
def served(project):
    """The project's server, on a free port of loopback. Its own log goes to `server.log`."""
    token = project.token("owner")
    options = ["--listen", "127.0.0.1:0", "--allow-webhooks-to", "loopback"]
    with (
        (project.folder / "server.log").open("wb") as log,
        project.start("serve", *options, stderr=log) as server,
    ):
        try:
            yield Served(json.loads(server.stdout.readline())["url"], "trial", token)
        finally:
            server.terminate()


@pytest.fixture(scope="module")
def owner(served):
    with served.client(served.owner_token) as client:
        yield client
