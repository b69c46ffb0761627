"""The controller's own page."""

from django.http import HttpResponse

from api.controller import Nodes, controller_status, live_workers
from api.discovery import Capabilities
from dashboard.pages import api_reply, live_page
from reconcile.models import Worker
from seams.extension import Call


def controller(call: Call) -> HttpResponse:
    capabilities = api_reply(Capabilities, call)
    seams = capabilities["seams"]
    facts = {
        "controller": controller_status(call.subject),
        "release": capabilities["version"],
        "webhooks": capabilities["capabilities"]["webhooks"],
        "seams": {seam: names if isinstance(names, str) else ", ".join(names) for seam, names in seams.items()},
        "nodes": api_reply(Nodes, call)["nodes"],
        "workers": list(Worker.objects.order_by("name").values("name", "seen_at")),
        "alive": list(live_workers().order_by("name").values_list("name", flat=True)),
    }
    return live_page(call, "controller", facts)
