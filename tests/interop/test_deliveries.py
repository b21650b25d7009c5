"""The reference libraries of Standard Webhooks and CloudEvents accept what warrant sends."""

import json
import queue
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from cloudevents.core.bindings.http import HTTPMessage, from_http_event
from standardwebhooks import Webhook, WebhookVerificationError


@pytest.fixture
def receiver():
    """A URL on loopback, and a queue of the requests that it gets."""
    requests = queue.Queue()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["content-length"]))
            requests.put(HTTPMessage(headers=dict(self.headers), body=body))
            self.send_response(204)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/", requests
        server.shutdown()


@pytest.fixture
def log(owner):
    events = owner.get("events").raise_for_status().json()
    assert any(event["data"]["stale"] for event in events)
    return events


@pytest.fixture
def deliver(owner, receiver, log):
    """Has a new webhook send the whole log, and gives its secret and the requests."""
    url, requests = receiver

    def deliver(**options):
        wanted = {"url": url, "after": -1, **options}
        added = owner.post("webhooks", json=wanted).raise_for_status().json()
        sent = [requests.get(timeout=60) for _ in log]
        owner.delete(f"webhooks/{added['id']}").raise_for_status()
        return added["secret"], sent

    return deliver


def assert_reads_as(message, expected):
    event = from_http_event(message)
    assert event.get_id() == str(expected["data"]["position"])
    assert event.get_source() == expected["source"]
    assert event.get_type() == expected["type"]
    assert event.get_subject() == expected.get("subject")
    assert event.get_time().isoformat(timespec="milliseconds")[:23] == expected["time"][:23]
    assert event.get_extension("sequence") == expected["sequence"]
    assert event.get_data() == expected["data"]


def test_every_delivery_verifies_and_is_the_cloud_event_of_its_position(deliver, log):
    secret, sent = deliver(words=True)
    for request, expected in zip(sent, log, strict=True):
        assert Webhook(secret).verify(request.body, request.headers) == expected
        assert_reads_as(request, expected)
    assert len({request.headers["webhook-id"] for request in sent}) == len(log)


def test_a_signature_holds_only_for_its_own_body_id_and_webhook(deliver):
    secret, (first, second, *_) = deliver()
    other_secret, _ = deliver()
    Webhook(secret).verify(first.body, first.headers)
    for key, body, headers in [
        (other_secret, first.body, first.headers),
        (secret, second.body, first.headers),
        (secret, first.body, {**first.headers, "webhook-id": second.headers["webhook-id"]}),
    ]:
        with pytest.raises(WebhookVerificationError):
            Webhook(key).verify(body, headers)


def test_pages_and_streams_hold_cloud_events(project, served):
    structured = {"content-type": "application/cloudevents+json"}
    with served.client(project.token("reader")) as reader:
        page = reader.get("events").raise_for_status().json()
        assert any(event["data"]["withheld"] for event in page)
        with reader.stream("GET", "events", headers={"Accept": "text/event-stream"}) as stream:
            lines = (line for line in stream.iter_lines() if line.startswith("data:"))
            for event in page:
                for body in [json.dumps(event), next(lines).removeprefix("data:")]:
                    assert_reads_as(HTTPMessage(headers=structured, body=body.encode()), event)
