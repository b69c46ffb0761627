import pytest
import redis
import trustme
from celery import Celery
from kombu.exceptions import OperationalError

from cdproject import broker
from devtools.servers import Redis


class TLSRedis(Redis):
    def __init__(self, authority, name=None):
        super().__init__()
        self.certificate = authority.issue_cert(name or self.host)

    def prepare(self):
        self.certificate.private_key_and_cert_chain_pem.write_to_path(self.folder / "tls.pem")

    def command(self):
        files = ["--tls-cert-file", "tls.pem", "--tls-key-file", "tls.pem", "--tls-auth-clients", "no"]
        return ["redis-server", "--bind", self.host, "--port", "0", "--tls-port", str(self.port), *files]

    def ping(self):
        with redis.Redis(self.host, self.port, ssl=True, ssl_cert_reqs="none", ssl_check_hostname=False) as client:
            return client.ping()


@pytest.mark.parametrize(("trusted", "name"), [(True, None), (False, None), (True, "another.example.com")])
def test_redis_over_tls_is_used_only_with_a_trusted_certificate_for_its_name(tmp_path, monkeypatch, trusted, name):
    authority = trustme.CA()
    (authority if trusted else trustme.CA()).cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    with TLSRedis(authority, name) as server, Celery(set_as_current=False) as app:
        app.conf.update(broker.redis(f"rediss://{server.host}:{server.port}"))

        def ping_broker():
            with app.connection_for_write() as connection:
                return connection.ensure_connection(max_retries=0).default_channel.client.ping()

        for ping in (ping_broker, app.backend.client.ping):
            if trusted and not name:
                assert ping()
            else:
                with pytest.raises((OperationalError, redis.ConnectionError), match="certificate verify failed"):
                    ping()
