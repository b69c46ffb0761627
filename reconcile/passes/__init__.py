"""What the tasks do: load the app set, fetch, watch a swarm, and reconcile an application."""
