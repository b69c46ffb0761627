"""`python -m cdproject.cli`, the same as `swarmcli-cd`."""

from cdproject.cli.main import main

main()
