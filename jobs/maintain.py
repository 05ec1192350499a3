"""`registra maintain`, for spark-submit."""

import sys

from registra.cli.main import main

main(["maintain", *sys.argv[1:]])
