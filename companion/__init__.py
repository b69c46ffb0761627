"""The bundled companion. It plugs in through its entry point, and nothing in the core imports it."""
