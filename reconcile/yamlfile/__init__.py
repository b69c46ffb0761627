"""Reads and writes YAML, typing scalars as Go's yaml.v3 does and remembering the line of every value."""

from reconcile.yamlfile.document import Document, KeyPath, format_path, unknown_key
from reconcile.yamlfile.reading import load
from reconcile.yamlfile.scalars import read_flag
from reconcile.yamlfile.writing import dump

__all__ = ["Document", "KeyPath", "dump", "format_path", "load", "read_flag", "unknown_key"]
