"""`python -m gleanwell.cli`."""

from gleanwell.cli import main

main()
