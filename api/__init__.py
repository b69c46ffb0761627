"""The HTTP API: its routes, streams, webhooks and metrics."""
