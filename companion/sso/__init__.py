"""Signing in with an OpenID Connect provider, through django-allauth."""
