"""`registra embed`, for spark-submit."""

import sys

from registra.cli.main import main

main(["embed", *sys.argv[1:]])
