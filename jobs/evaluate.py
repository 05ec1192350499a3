"""`registra evaluate`, for spark-submit."""

import sys

from registra.cli.main import main

main(["evaluate", *sys.argv[1:]])
