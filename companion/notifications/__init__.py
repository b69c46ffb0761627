"""Sending events to chat, e-mail and webhooks through Apprise."""
