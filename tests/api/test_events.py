import socket
import threading
from contextlib import ExitStack
from dataclasses import asdict
from functools import reduce
from itertools import islice

import pytest
from hypothesis import given
from hypothesis import strategies as st

from api import handler, streams
from cdproject.server import THREADS
from notify import feed
from notify.cursor import WINDOW, Cursor
from notify.models import Event
from notify.publish import publish
from seams import authz
from tests.support.seams import Tenant, replaced
from tests.support.waiting import eventually
from tests.support.web import COMMIT, TOKEN, event, frames, happened

EVENTS = "/api/v1/events"


def messages(stream, count):
    return [frame["data"]["message"] for frame in islice(stream, count)]


def committed(number):
    Event.objects.create(id=number, **asdict(event("edge", message=str(number))))


def open_socket(web):
    connection = socket.socket()
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    connection.settimeout(30)
    connection.connect((web.base_url.host, web.base_url.port))
    connection.sendall(f"GET {EVENTS} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {TOKEN}\r\n\r\n".encode())
    read_until(connection, b"keep-alive")
    return connection


def read_until(connection, marker):
    received = b""
    while marker not in received:
        received = received[-len(marker) :] + (chunk := connection.recv(65536))
        assert chunk


def test_a_stream_starts_from_now_and_leaves_out_what_an_event_lacks(web):
    happened("before")
    with web.stream("GET", EVENTS, headers={"Accept": "text/event-stream"}) as response:
        happened("edge", "sync-started")
        happened("edge", "sync-failed", revision=COMMIT, message="one\n\ndata: two", actor="alice", project="web")
        first, second = islice(frames(response), 2)
    assert (first["event"], set(first["data"])) == ("sync-started", {"application", "swarm", "type", "at"})
    assert second["data"].pop("at").endswith("Z")
    assert second["data"] == {"application": "edge", "swarm": "", "type": "sync-failed"} | {
        "revision": COMMIT,
        "message": "one\n\ndata: two",
        "actor": "alice",
    }


def test_a_resumed_stream_misses_nothing_and_repeats_nothing(web):
    publish(event("edge", message=str(number)) for number in range(1200))
    seen = Event.objects.get(message="99").pk
    with web.stream("GET", EVENTS, headers={"Last-Event-ID": str(seen)}) as response:
        for number in range(1200, 1220):
            happened("edge", message=str(number))
        assert messages(frames(response), 1120) == [str(number) for number in range(100, 1220)]


def test_a_stream_that_ends_before_its_first_event_can_be_resumed(web):
    happened("edge", message="before")
    with web.stream("GET", EVENTS) as response:
        given_id = next(line for line in response.iter_lines() if line.startswith("id: ")).removeprefix("id: ")
    happened("edge", message="in between")
    with web.stream("GET", EVENTS, headers={"Last-Event-ID": given_id}) as response:
        assert messages(frames(response), 1) == ["in between"]


def test_an_id_from_a_deleted_database_resumes_from_the_beginning(web):
    happened("edge", message="first")
    with web.stream("GET", EVENTS, headers={"Last-Event-ID": "999999999"}) as response:
        assert messages(frames(response), 1) == ["first"]
    assert web.get(EVENTS, headers={"Last-Event-ID": "soon"}).status_code == 400


def test_events_from_another_process_arrive_even_if_their_ids_commit_out_of_order(web):
    committed(1)
    with web.stream("GET", EVENTS) as response:
        stream = frames(response)
        for number in (3, 2):
            committed(number)
            assert messages(stream, 1) == [str(number)]


@pytest.mark.parametrize("poller", ["stopped", "running"])
def test_a_resumed_stream_gets_the_ids_that_committed_late_and_no_other_again(web, poller):
    def resumed(last_id, *numbers):
        with web.stream("GET", EVENTS, headers={"Last-Event-ID": last_id}) as response:
            heard = list(islice(frames(response), len(numbers)))
        assert [frame["data"]["message"] for frame in heard] == list(map(str, numbers))
        return heard[-1]["id"]

    committed(1)
    with ExitStack() as stack:
        if poller == "running":
            stack.enter_context(open_socket(web))
        committed(4)
        last_id = resumed("1", 4)
        committed(3)
        last_id = resumed(last_id, 3)
        committed(2)
        committed(5)
        assert resumed(last_id, 2, 5) == "5"


def test_a_stream_that_starts_while_an_id_has_yet_to_commit_gets_it(web):
    committed(1)
    committed(3)
    with web.stream("GET", EVENTS) as response:
        committed(2)
        assert messages(frames(response), 1) == ["2"]


@given(st.lists(st.integers(1, 3 * WINDOW), min_size=1))
def test_a_cursor_knows_which_recent_ids_it_has_not_read(ids):
    cursor = Cursor.parse(str(reduce(Cursor.past, ids, Cursor())))
    assert cursor.newest == max(ids)
    assert set(cursor.skipped_ids) == set(range(max(cursor.newest - WINDOW, 1), cursor.newest)) - set(ids)


def test_a_tenant_hears_only_of_its_own_until_its_grant_ends(web):
    happened("rival", message="replayed")
    tenant = Tenant({"edge"})
    with replaced(authz.authorizer, tenant), web.stream("GET", EVENTS, headers={"Last-Event-ID": "0"}) as response:
        stream = frames(response)
        for application in ("rival", "", "edge"):
            happened(application, message=application or "the controller's")
        assert messages(stream, 1) == ["edge"]
        tenant.actions.clear()
        happened("edge")
        assert [frame["event"] for frame in stream] == ["error"]


def test_a_quiet_stream_is_kept_alive_until_the_token_changes(web, monkeypatch):
    monkeypatch.setattr(streams, "KEEP_ALIVE_SECONDS", 0.05)
    with web.stream("GET", EVENTS) as response:
        lines = filter(None, response.iter_lines())
        assert list(islice(lines, 4)).count(": keep-alive") == 3
        monkeypatch.setenv("SWARMCLI_CD_ADMIN_TOKEN", "rotated")
        assert list(lines)[-1] == 'data: {"error":"unauthorized"}'


def test_200_streams_hold_no_thread_each_and_the_poller_stops_with_the_last(web):
    before = threading.active_count()
    with ExitStack() as stack:
        connections = [stack.enter_context(open_socket(web)) for _ in range(200)]
        happened("edge")
        for connection in connections:
            read_until(connection, b"sync-succeeded")
        # A database connection belongs to a thread, so this bounds those too. The rest are Django's and the notifiers'.
        assert threading.active_count() <= before + THREADS + 3
    eventually(lambda: feed.feed._poller is None)


def test_a_client_that_stops_reading_delays_nobody_and_is_dropped(web, monkeypatch):
    monkeypatch.setattr(feed, "MOST_BEHIND", 60)
    with open_socket(web) as stalled, web.stream("GET", EVENTS) as response:
        stream = frames(response)
        for _ in range(8):
            publish([event("edge", message="x" * 50_000)] * 50)
            assert len(messages(stream, 50)) == 50
        read_until(stalled, b"\r\n0\r\n\r\n")


def test_streams_are_bounded_in_number(web, monkeypatch):
    monkeypatch.setattr(handler, "MOST_STREAMS", 1)
    with open_socket(web):
        assert web.get(EVENTS).status_code == 503
        assert web.get("/healthz").status_code == 200

    def reopened():
        with web.stream("GET", EVENTS) as response:
            return response.status_code == 200

    eventually(reopened)


def test_a_head_request_opens_no_stream(web):
    assert web.head(EVENTS).status_code == 200
    assert web.get("/healthz", timeout=5).status_code == 200


def test_stopping_the_server_ends_streams_cleanly(web):
    with web.stream("GET", EVENTS) as response:
        web.server.stop()
        assert list(frames(response)) == []


def test_a_client_that_stops_reading_does_not_hold_up_the_stop(web, caplog):
    with open_socket(web), web.stream("GET", EVENTS) as response:
        stream = frames(response)
        for _ in range(4):
            publish([event("edge", message="x" * 50_000)] * 50)
            messages(stream, 50)
        web.server.stop()
        eventually(lambda: not web.server.server_state.tasks)
    assert [record.message for record in caplog.records if record.levelname == "ERROR"] == []
