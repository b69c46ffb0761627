from cdproject.cli.views.progress import showing_progress
from tests.support.cli import shown, words


def test_a_pipe_gets_one_line_for_each_change():
    web = {"release": "shop", "name": "shop_web", "state": "progressing", "running": 0, "desired": 2}
    db = web | {"name": "shop_db", "state": "converged", "running": 2}

    def rollout(screen):
        with showing_progress(screen) as progress:
            for services in ([web, db], [web, db], [web | {"running": 1, "message": "starting"}, db]):
                progress("Rolling out", services)

    assert words(shown(rollout)) == [
        "Rolling out",
        "shop_web progressing 0/2",
        "shop_db converged 2/2",
        "shop_web progressing 1/2 starting",
    ]
