"""`registra search`, for spark-submit."""

import sys

from registra.cli.main import main

main(["search", *sys.argv[1:]])
