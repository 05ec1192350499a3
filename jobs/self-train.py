"""`registra self-train`, for spark-submit."""

import sys

from registra.cli.main import main

main(["self-train", *sys.argv[1:]])
