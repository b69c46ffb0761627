"""The liveness probe."""

import os

from cdproject.cli.client import Client
from cdproject.cli.connection import is_loopback, parse_server
from cdproject.cli.options import DEFAULT_SERVER, CaCert, Server, Timeout, seconds

# In the controller's container, a wrong guess would have Swarm restart it for ever.
OWN_SERVER = DEFAULT_SERVER.replace("http", "https") if os.environ.get("SWARMCLI_CD_TLS_CERT") else DEFAULT_SERVER


def healthcheck(server: Server = OWN_SERVER, ca_cert: CaCert = None, timeout: Timeout = "3s") -> None:
    """Exit 0 if the controller answers, else 1.

    It sends no token, and takes any certificate from a loopback address.
    """
    client = Client(server, ca_cert, token="", verify=not is_loopback(parse_server(server)))
    client.timeout = seconds(timeout)
    client.check_alive()
    print("ok")
