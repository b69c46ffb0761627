"""Deploying to several swarms."""
