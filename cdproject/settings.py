"""Django's settings, all of which come from the environment and the installed companions."""

import os
from pathlib import Path
from typing import Any

from accounts.credentials import read_credential
from cdproject import datafolder
from cdproject.broker import broker_url
from cdproject.databases.configuration import database
from cdproject.flags import read_flags
from reconcile.limits import WEBHOOK_BYTES
from seams.companions import discover

_flags = read_flags(os.environ)
_companions = discover(os.environ)
_kept_key = datafolder.prepare(_flags.reconcile.data)

RECONCILE = _flags.reconcile
UI = _flags.ui
RETENTION = _flags.retention

SECRET_KEY = read_credential("SWARMCLI_CD_SECRET_KEY") or _kept_key
DEBUG = False
# The controller answers under whatever name reaches it, and no reply trusts that name.
ALLOWED_HOSTS = ["*"]
ROOT_URLCONF = "cdproject.urls"
CORE_ROUTES = ["api.routes.Core", *(["dashboard.routes.Pages"] if UI else [])]
APPEND_SLASH = False
TIME_ZONE = "UTC"
USE_I18N = False
LOGGING_CONFIG = None
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.contrib.admin",
    "django_htmx",
    "rest_framework",
    "reconcile",
    "accounts",
    "notify",
    "dashboard",
    *_companions.apps,
    "api",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "accounts.cookies.secure_over_https",
    *(["whitenoise.middleware.WhiteNoiseMiddleware"] if UI else []),
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    *(["dashboard.middleware.pages"] if UI else []),
    *_companions.middleware,
]
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [Path(__file__).parents[1] / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]
STATIC_URL = "/assets/"
WHITENOISE_USE_FINDERS = True

DATABASES = {"default": database(os.environ, RECONCILE.data / datafolder.DATABASE)}

CELERY_BROKER_URL = broker_url(os.environ)
EMBEDDED = not CELERY_BROKER_URL
"""With no broker, this process is the only one."""

SESSION_COOKIE_NAME = "swarmcli_cd_session"
SESSION_COOKIE_AGE = 12 * 60 * 60
CSRF_COOKIE_NAME = "swarmcli_cd_csrf"
# How a proxy says that it ended TLS. Only the CSRF check and the cookies' Secure mark depend on it.
SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")

DATA_UPLOAD_MAX_MEMORY_SIZE = WEBHOOK_BYTES
REST_FRAMEWORK: dict[str, Any] = {
    "DEFAULT_AUTHENTICATION_CLASSES": [],
    "DEFAULT_SCHEMA_CLASS": "api.openapi.ResourceSchema",
    "UNAUTHENTICATED_USER": None,
    # Escaped, so that text from a repository or a container cannot move a terminal's cursor.
    "UNICODE_JSON": False,
}
SPECTACULAR_SETTINGS = {"TITLE": "swarmcli-cd", "VERSION": "v1", "OAS_VERSION": "3.1.0", "POSTPROCESSING_HOOKS": []}

globals().update(_companions.settings)
