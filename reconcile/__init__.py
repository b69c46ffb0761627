"""The engine: from an app set and git to running services."""
