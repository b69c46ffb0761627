"""The ASGI application."""

import os
from importlib import import_module

import django

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "cdproject.settings")
django.setup(set_prefix=False)
# Views send tasks through the current Celery app.
import_module("cdproject.celery")

from api.handler import Handler  # noqa: E402 (it needs the models)

application = Handler()
