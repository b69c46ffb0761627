"""A visitor who has signed in."""

import pytest
from django.core.cache import cache

from tests.support.browser import Visitor
from tests.support.web import TOKEN, token

__all__ = ["token"]


@pytest.fixture
def stranger(db, token):
    cache.clear()
    return Visitor()


@pytest.fixture
def visitor(stranger):
    assert stranger.submit("/ui/login", token=TOKEN).status_code == 303
    return stranger


@pytest.fixture
def tenant(db):
    """Whom the `Tenant` authorizer knows."""
    return Visitor({"Authorization": "Bearer any"})
