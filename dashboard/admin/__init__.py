"""What Django admin holds."""

from django.contrib import admin
from django.contrib.auth.models import Group, User

from dashboard.admin.applications import ApplicationAdmin, OperationAdmin
from dashboard.admin.events import EventAdmin
from notify.models import Event
from reconcile.models import Application, Operation

admin.site.site_header = admin.site.site_title = "swarmcli-cd admin"
admin.site.index_title = "Records"
admin.site.enable_nav_sidebar = False

# Django's own users and groups open nothing here. A companion registers the accounts that it keeps.
admin.site.unregister([User, Group])
admin.site.register(Application, ApplicationAdmin)
admin.site.register(Operation, OperationAdmin)
admin.site.register(Event, EventAdmin)
