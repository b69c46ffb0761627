"""The web process's fixtures."""

from tests.support.web import api, token, web

__all__ = ["api", "token", "web"]
