#!/bin/sh
# The tests compare our specs with those of `docker stack deploy`, and Debian's is too old for that.
# Unless PATH has a recent one, this installs it in the given folder, whose bin/ must be on PATH.
set -eu
oldest=28

# The build that this installs does not know its own version.
[ ! -x "$1/bin/docker" ] || exit 0
major=$(docker --version 2>/dev/null | sed -nE 's/^Docker version ([0-9]+)\..*/\1/p')
[ "${major:-0}" -lt $oldest ] || exit 0

if ! command -v micromamba >/dev/null; then
    echo "The tests need the Docker CLI $oldest or newer on PATH (found: ${major:-none})." >&2
    echo "Install docker-ce-cli, or install micromamba, with which this step fetches it." >&2
    exit 1
fi
micromamba create --yes --quiet --prefix "$1" --override-channels --channel conda-forge "docker-cli=$oldest"
