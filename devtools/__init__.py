"""Tools for working on the project: a throwaway swarm and the demo. Not part of the package."""
