"""Turns a chart and its values into a manifest."""
