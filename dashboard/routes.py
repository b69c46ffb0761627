"""The dashboard's part of the route table. Its buttons and its log viewer call the API, so no page writes."""

from dashboard import application, controller, dialogs, listing, signin
from dashboard.admin import site
from seams.authz import CONTROLLER, DIFF, HISTORY, LOGS, READ, SYNC
from seams.extension import Route

APP = "/ui/applications/{app}"


class Pages:
    def routes(self) -> list[Route]:
        return [
            Route("GET /", listing.applications, READ),
            Route(f"GET {APP}", application.overview, READ),
            Route(f"GET {APP}/diff", application.diff, DIFF),
            Route(f"GET {APP}/history", application.history, HISTORY),
            Route(f"GET {APP}/events", application.events, READ),
            Route(f"GET {APP}/logs", application.logs, LOGS),
            Route(f"GET {APP}/sync", dialogs.sync, SYNC),
            Route(f"GET {APP}/suspend", dialogs.suspend, SYNC),
            Route(f"GET {APP}/resume", dialogs.resume, SYNC),
            Route(f"GET {APP}/rollback", dialogs.rollback, SYNC),
            Route(f"GET {APP}/services/{{service}}/restart", dialogs.restart, SYNC),
            Route("GET /ui/controller", controller.controller, CONTROLLER),
            Route("GET /admin", site.enter, CONTROLLER),
            Route("GET /admin/{path...}", site.serve, CONTROLLER),
            Route("POST /admin/{path...}", site.serve, CONTROLLER),
        ]

    def public_routes(self) -> list[Route]:
        return [
            Route(f"GET {signin.PATH}", signin.form),
            Route(f"POST {signin.PATH}", signin.submit),
            Route("POST /ui/logout", signin.leave),
        ]
