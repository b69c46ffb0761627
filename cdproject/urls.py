"""Every URL comes from the route table, so none can be served around the guard."""

from api import errors, routes
from api.routing import url_patterns

urlpatterns = url_patterns(routes.table())

handler400 = errors.bad_request
handler403 = errors.forbidden
handler404 = errors.not_found
handler500 = errors.server_error
