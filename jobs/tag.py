"""`registra tag`, for spark-submit."""

import sys

from registra.cli.main import main

main(["tag", *sys.argv[1:]])
