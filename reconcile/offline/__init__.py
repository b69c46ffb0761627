"""What can be said of a checkout with no controller, token or key."""
