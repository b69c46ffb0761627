"""A part's routes, as the extension seam takes them."""

from collections.abc import Sequence
from dataclasses import dataclass

from seams.extension import Route


@dataclass(frozen=True)
class Routes:
    guarded: Sequence[Route] = ()
    public: Sequence[Route] = ()

    def routes(self) -> Sequence[Route]:
        return self.guarded

    def public_routes(self) -> Sequence[Route]:
        return self.public
