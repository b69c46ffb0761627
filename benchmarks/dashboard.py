"""Times the dashboard's pages, and an open page's check for changes: python -m benchmarks.dashboard"""

import os
import re
import statistics
import tempfile
import threading
from unittest import mock

import django
import httpx
from django.core.management import call_command

from benchmarks.api import REPEATS, SIZES, TOKEN, grow_to
from cdproject.flags import read_flags
from cdproject.server import Server

PAGES = {"list": "/", "search": "/?q=app1", "application": "/ui/applications/app0", "controller": "/ui/controller"}
TARGET_MILLISECONDS = 100


def median_milliseconds(client: httpx.Client, path: str, status: int, headers: dict[str, str]) -> float:
    replies = [client.get(path, headers=headers) for _ in range(REPEATS)]
    assert {reply.status_code for reply in replies} == {status}, path
    return statistics.median(reply.elapsed.total_seconds() for reply in replies) * 1000


def sign_in(client: httpx.Client) -> None:
    proof = client.get("/ui/login").cookies["swarmcli_cd_csrf"]
    client.post("/ui/login", data={"token": TOKEN, "csrfmiddlewaretoken": proof})


def measure(client: httpx.Client) -> dict[str, float]:
    times = {"the API's list": median_milliseconds(client, "/api/v1/applications", 200, {})}
    for name, path in PAGES.items():
        digest = re.findall('data-version="&quot;(.*?)&quot;"', client.get(path).text)[0]
        times[name] = median_milliseconds(client, path, 200, {})
        times[f"{name}, unchanged"] = median_milliseconds(client, path, 304, {"If-None-Match": f'"{digest}"'})
    return times


def measure_each_size() -> list[dict[str, float]]:
    django.setup()
    call_command("migrate", verbosity=0)
    from api.handler import Handler

    server = Server(Handler(), read_flags(os.environ))
    threading.Thread(target=server.serve_until_stopped).start()
    results = []
    try:
        with httpx.Client(base_url=f"http://{server.address}", trust_env=False) as client:
            sign_in(client)
            for size in SIZES:
                grow_to(size)
                results.append(measure(client))
    finally:
        server.stop()
    return results


def main() -> None:
    with tempfile.TemporaryDirectory() as data:
        variables = {
            "DJANGO_SETTINGS_MODULE": "cdproject.settings",
            "SWARMCLI_CD_ADMIN_TOKEN": TOKEN,
            "SWARMCLI_CD_DATA": data,
            "SWARMCLI_CD_LISTEN": "127.0.0.1:0",
        }
        with mock.patch.dict(os.environ, variables, PATH=os.environ["PATH"], clear=True):
            few, many = measure_each_size()
    print(f"{'median ms, by applications':28}{SIZES[0]:8}{SIZES[1]:8}   ratio")
    for name in few:
        print(f"{name:28}{few[name]:8.1f}{many[name]:8.1f}{many[name] / few[name]:8.1f}")
    print(f"The list takes {many['list'] / TARGET_MILLISECONDS:.0%} of its {TARGET_MILLISECONDS} ms.")


if __name__ == "__main__":
    main()
