import json
import logging
import socket
import subprocess
import sys

from hypothesis import given
from hypothesis import strategies as st

from cdproject.logs import JsonFormatter, LogfmtFormatter


def record(message, name="reconcile.passes", exc_info=None, **extra):
    return logging.getLogger().makeRecord(name, logging.WARNING, "", 0, message, (), exc_info, extra=extra)


def test_extra_fields_become_keys_and_a_library_is_named():
    line = LogfmtFormatter().format(record("sync failed", "kombu.x", app="edge", names=["a", "b"], tls=True, empty=""))
    assert line.partition(" ")[2] == 'level=WARN msg="sync failed" logger=kombu.x app=edge names=a,b tls=true empty=""'


def test_a_traceback_stays_on_its_line():
    try:
        raise RuntimeError("broken")
    except RuntimeError:
        line = JsonFormatter().format(record("failed", exc_info=sys.exc_info()))
    assert "\n" not in line
    assert json.loads(line)["traceback"].endswith("RuntimeError: broken")


@given(st.text(st.characters() | st.sampled_from('\n\x1b\x7f\x9b\u2028\u202e"\\= ')))
def test_any_text_is_one_printable_line_that_reads_back(text):
    as_json, as_logfmt = (formatter().format(record("m", value=text)) for formatter in (JsonFormatter, LogfmtFormatter))
    assert (as_json + as_logfmt).isprintable()
    written = as_logfmt.partition(" value=")[2]
    assert json.loads(as_json)["value"] == (json.loads(written) if written.startswith('"') else written) == text


def test_a_malformed_reply_does_not_put_the_url_in_the_log():
    script = "import sys, requests, cdproject.logs as logs; logs.configure('debug', 'text'); requests.get(sys.argv[1])"
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(60)
        url = f"http://127.0.0.1:{server.getsockname()[1]}/hunter2"
        client = subprocess.Popen([sys.executable, "-c", script, url], env={}, stderr=subprocess.PIPE, text=True)
        with server.accept()[0] as peer:
            peer.recv(4096)
            peer.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\nno colon\r\n\r\n")
            assert "hunter2" not in client.communicate()[1]
    assert client.returncode == 0
