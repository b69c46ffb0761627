"""Image references, as the Docker client checks and completes them."""

import re

_LABEL = r"[a-zA-Z0-9](?:-*+[a-zA-Z0-9])*+"
_REGISTRY = re.compile(rf"(?:{_LABEL}(?:\.{_LABEL})*+|\[[0-9a-fA-F:]+\])(?::[0-9]+)?")
_COMPONENT = r"[a-z0-9]++(?:(?:__|[._]|-++)[a-z0-9]++)*+"
_REPOSITORY = re.compile(
    rf"(?P<path>{_COMPONENT}(?:/{_COMPONENT})*+)(?P<tag>:\w[\w.-]{{0,127}})?"
    r"(?P<digest>@(?:sha256:[0-9a-f]{64}|sha384:[0-9a-f]{96}|sha512:[0-9a-f]{128}))?",
    re.ASCII,
)
_LONGEST_PATH = 255


def split_registry(reference: str) -> tuple[str, str]:
    """The host that serves an image, and the rest of its reference."""
    registry, slash, rest = reference.partition("/")
    named = slash and _REGISTRY.fullmatch(registry) and (registry == "localhost" or re.search("[.:]", registry))
    return (registry, rest) if named else ("docker.io", reference)


def tagged_image(reference: str) -> str:
    """The reference in its short form, with :latest if it has neither tag nor digest."""
    registry, rest = split_registry(reference)
    match = _REPOSITORY.fullmatch(rest)
    if not match or len(match["path"]) > _LONGEST_PATH or re.fullmatch("[0-9a-f]{64}", reference):
        raise ValueError("must be an image such as registry.example.com/team/app:1.4, with its name in lower case")
    if not (match["tag"] or match["digest"]):
        rest += ":latest"
    if registry not in ("docker.io", "index.docker.io"):
        return f"{registry}/{rest}"
    return rest.removeprefix("library/") if match["path"].count("/") == 1 else rest
