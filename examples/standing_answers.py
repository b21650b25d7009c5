#!/usr/bin/env python3
"""Keeps a table of a project's standing answers, and whether each is stale, from its events alone.

    WARRANT_TOKEN=... standing_answers.py http://127.0.0.1:8421/v1/projects/NAME answers.json

The file holds the table together with the last event's position and leaf hash, so the script can be
stopped at any moment, and goes on where it left off.
"""

import http.client
import json
import os
import sys
import time
import urllib.error
import urllib.parse
import urllib.request
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Json = dict[str, Any]

# The server sends a comment every few seconds, so this much silence is a dead connection.
SILENCE_SECONDS = 30


def events(project: str, place: Json) -> Iterator[Json]:
    """`answer.*` also selects the events that made an answer stale or fresh."""
    query = urllib.parse.urlencode({"type": "answer.*", **place})
    headers = {"Accept": "text/event-stream"}
    if token := os.environ.get("WARRANT_TOKEN"):
        headers["Authorization"] = f"Bearer {token}"
    request = urllib.request.Request(f"{project}/events?{query}", headers=headers)
    with urllib.request.urlopen(request, timeout=SILENCE_SECONDS) as stream:
        for line in stream:
            # A line with no ending was cut short, and will come again.
            if line.startswith(b"data:") and line.endswith(b"\n"):
                yield json.loads(line.removeprefix(b"data:"))


def apply(answers: Json, event: Json) -> None:
    data = event["data"]
    if event["type"] == "answer.accepted":
        answers[data["answer"]["question"]] = {**data["answer"], "stale": False}
    elif event["type"] == "answer.withdrawn":
        del answers[data["answer"]["question"]]
    for answer in data["stale"]:
        answers[answer["question"]]["stale"] = True
    for answer in data["fresh"]:
        answers[answer["question"]]["stale"] = False


def save(file: Path, state: Json) -> None:
    """The table and its place change together, so no event is applied twice or missed."""
    draft = file.with_name(file.name + ".new")
    draft.write_text(json.dumps(state, indent=2))
    draft.replace(file)


def show(state: Json) -> None:
    print(f"As of entry {state['place']['after']}:")
    for answer in state["answers"].values():
        standing = "stale" if answer["stale"] else "fresh"
        result = f"{answer['run'][:6]}/{answer['name']}"
        print(f"  {standing}  {result}  {answer['verdict'] or '-'}  {answer['asked']!r}")
    sys.stdout.flush()


def follow(project: str, file: Path) -> None:
    state: Json = json.loads(file.read_text()) if file.exists() else {"place": {}, "answers": {}}
    while True:
        try:
            for event in events(project, state["place"]):
                apply(state["answers"], event)
                data = event["data"]
                state["place"] = {"after": data["position"], "leaf": data["leaf_hash"]}
                save(file, state)
                show(state)
        except urllib.error.HTTPError as refusal:
            # Trying again cannot mend a changed history (409) or a token that is no longer good.
            if refusal.code < 500 and refusal.code != 429:
                sys.exit(f"refused with {refusal.code}: {refusal.read().decode()}")
        except (OSError, http.client.HTTPException) as error:
            print(f"trying again: {error}", file=sys.stderr)
        time.sleep(1)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    follow(sys.argv[1].rstrip("/"), Path(sys.argv[2]))
