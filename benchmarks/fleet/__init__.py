"""The controller against `git pull` and `docker stack deploy`, on one real swarm in one run."""
