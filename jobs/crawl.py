"""`registra crawl`, for spark-submit."""

import sys

from registra.cli.main import main

main(["crawl", *sys.argv[1:]])
