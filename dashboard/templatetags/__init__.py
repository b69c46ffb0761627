"""The template filters of the dashboard."""
