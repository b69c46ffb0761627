"""applications.yaml: its types and its loading."""
