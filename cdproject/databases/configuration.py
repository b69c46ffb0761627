"""Which database to use, and how to connect to it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import environ  # type: ignore[import-untyped]

from accounts.credentials import read_credential
from cdproject.server_urls import read_url

SQLITE = {
    # Each thread has a cache of its own, 2 MB by default, which any other thread's write empties.
    "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL; PRAGMA cache_size=-256",
    # A transaction that starts as a reader fails at once, whatever the timeout, when it comes to write.
    "transaction_mode": "IMMEDIATE",
    "timeout": 30,
}
POSTGRESQL = {
    "application_name": "swarmcli-cd",
    "connect_timeout": 5,
    # A container that is gone from an overlay network closes none of its connections.
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "tcp_user_timeout": 20_000,
    # A process that freezes in a transaction holds up all the others.
    "options": "-c idle_in_transaction_session_timeout=10s",
}
BACKENDS: dict[str, tuple[str, Mapping[str, object]]] = {
    "postgres": ("postgresql", POSTGRESQL),
    "postgresql": ("postgresql", POSTGRESQL),
    "sqlite": ("sqlite", SQLITE),
}


def database(environment: Mapping[str, str], default_file: Path) -> dict[str, Any]:
    url = read_url("SWARMCLI_CD_DATABASE_URL", BACKENDS, environment)
    scheme = url.partition("://")[0] if url else "sqlite"
    given: dict[str, Any] = environ.Env.db_url_config(url) if url else {"NAME": default_file}
    if password := read_credential("SWARMCLI_CD_DATABASE_PASSWORD", environment):
        given["PASSWORD"] = password
    backend, options = BACKENDS[scheme]
    return given | {
        "ENGINE": f"cdproject.databases.{backend}",
        "OPTIONS": {**options, **given.get("OPTIONS", {})},
        "CONN_MAX_AGE": None,
        "CONN_HEALTH_CHECKS": True,
    }
