"""`registra refresh`, for spark-submit."""

import sys

from registra.cli.main import main

main(["refresh", *sys.argv[1:]])
