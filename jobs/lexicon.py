"""`registra lexicon`, for spark-submit."""

import sys

from registra.cli.main import main

main(["lexicon", *sys.argv[1:]])
