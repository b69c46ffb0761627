"""The Engine API: everything that reads or writes a swarm."""
