"""Repository files held in memory."""

from textwrap import dedent

from reconcile.files import File, MissingFileError


class MemoryFiles:
    def __init__(self, files, sensitive=()):
        self.files = {path: dedent(data).encode() if isinstance(data, str) else data for path, data in files.items()}
        self.sensitive = set(sensitive)

    def read(self, path):
        if path not in self.files:
            raise MissingFileError(f"{path} does not exist")
        return File(path, self.files[path], path in self.sensitive)

    def walk(self, path):
        return sorted(name for name in self.files if path == "." or name.startswith(f"{path}/"))
