"""Stack files and rendered charts to the specs that `docker stack deploy` would send to the Engine."""
