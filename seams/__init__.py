"""The contracts through which a companion package replaces or adds behaviour."""
