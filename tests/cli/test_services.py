import pytest

from cdproject.cli.errors import NotFoundError
from cdproject.cli.services import choose_service

NAMES = {"shop_web": "web", "shop_db": "db", "blog_db": "db"}


@pytest.mark.parametrize(("typed", "meant"), [("web", "shop_web"), ("shop_web", "shop_web"), ("blog_db", "blog_db")])
def test_a_service_goes_by_either_of_its_names(typed, meant):
    assert choose_service("site", NAMES, typed) == meant


@pytest.mark.parametrize(
    ("names", "typed", "advice"),
    [
        (NAMES, "db", "could mean shop_db or blog_db"),
        (NAMES, "wep", "Did you mean web?"),
        (NAMES, "queue", "It has: shop_web, shop_db, blog_db."),
        ({}, "web", "site has no services yet"),
    ],
)
def test_a_doubtful_service_is_never_guessed(names, typed, advice):
    with pytest.raises(NotFoundError, match=advice):
        choose_service("site", names, typed)
