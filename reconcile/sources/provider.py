"""The default secrets seam: files are used as they are, and encrypted ones are refused."""

from reconcile.files import File, FileError
from reconcile.sources.plaintext import refuse_ciphertext
from seams.secrets import Material, Request, UnreadableError


class PlaintextProvider:
    def resolve(self, request: Request) -> Material:
        try:
            refuse_ciphertext(File(request.path, request.data))
        except FileError as error:
            raise UnreadableError(str(error)) from None
        return Material(request.data)
