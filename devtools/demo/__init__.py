"""A controller with four applications to explore. `python -m devtools.demo` runs it until Ctrl-C."""

from devtools.demo.running import Demo

__all__ = ["Demo"]
