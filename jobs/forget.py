"""`registra forget`, for spark-submit."""

import sys

from registra.cli.main import main

main(["forget", *sys.argv[1:]])
