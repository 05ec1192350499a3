"""`registra promote`, for spark-submit."""

import sys

from registra.cli.main import main

main(["promote", *sys.argv[1:]])
