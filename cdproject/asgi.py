"""The ASGI application."""

import os

import django

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "cdproject.settings")
django.setup(set_prefix=False)

from django.core.handlers.asgi import ASGIHandler  # noqa: E402

import cdproject.celery  # noqa: E402, F401 (tasks are sent through the current Celery app)

application = ASGIHandler()
