"""`registra train`, for spark-submit."""

import sys

from registra.cli.main import main

main(["train", *sys.argv[1:]])
