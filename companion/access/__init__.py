"""Projects, roles, people and named tokens."""
