"""`registra triplets`, for spark-submit."""

import sys

from registra.cli.main import main

main(["triplets", *sys.argv[1:]])
