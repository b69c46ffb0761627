"""Reads the files that a stack names, within the limits of a release."""

from reconcile import limits
from reconcile.errors import InputError
from reconcile.files import File, FileError, Files, MissingFileError
from reconcile.stacks.places import Place
from reconcile.stacks.report import Report


class Inputs:
    def __init__(self, files: Files, report: Report) -> None:
        self._files = files
        self._report = report
        self._read: dict[str, File] = {}

    def read(self, path: str, named_at: Place, *, required: bool = True) -> File | None:
        """None if the file is optional and missing, or if the report now says why it cannot be read."""
        file = self._read.get(path) or self._first_read(path, named_at, required)
        if file:
            self._report.spend(named_at, 0, len(file.data))
        return file

    def _first_read(self, path: str, named_at: Place, required: bool) -> File | None:
        if len(self._read) >= limits.RELEASE_FILES:
            raise InputError([named_at.problem(f"is past the limit of {limits.RELEASE_FILES:,} files a release")])
        try:
            file = self._files.read(path)
        except FileError as error:
            if required or not isinstance(error, MissingFileError):
                self._report.error(named_at, str(error))
            return None
        if len(file.data) > limits.FILE_BYTES:
            self._report.error(
                named_at, f"{path} is larger than the limit of {limits.FILE_BYTES // limits.MIB} MiB a file"
            )
            return None
        self._read[path] = file
        return file
