"""`registra run`, for spark-submit."""

import sys

from registra.cli.main import main

main(["run", *sys.argv[1:]])
