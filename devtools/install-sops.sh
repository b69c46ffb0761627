#!/bin/sh
# Debian has no sops. Unless PATH has a recent one, this installs it in the given folder, whose bin/ must be on PATH.
set -eu
oldest=13

minor=$(sops --disable-version-check --version 2>/dev/null | sed -nE 's/^sops 3\.([0-9]+)\..*/\1/p')
[ "${minor:-0}" -lt $oldest ] || exit 0

if ! command -v micromamba >/dev/null; then
    echo "The tests need sops 3.$oldest or newer on PATH." >&2
    echo "Install it, or install micromamba, with which this step fetches it." >&2
    exit 1
fi
[ -d "$1/conda-meta" ] && verb=install || verb=create
micromamba $verb --yes --quiet --prefix "$1" --override-channels --channel conda-forge "go-sops>=3.$oldest"
