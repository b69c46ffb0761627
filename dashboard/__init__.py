"""The pages for browsers: the dashboard, and the way into Django admin."""
