"""Django's two backends, changed so that the same code behaves the same on both."""
