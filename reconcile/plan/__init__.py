"""Decisions, as functions of plain data: what git asks for and what the swarm runs."""
