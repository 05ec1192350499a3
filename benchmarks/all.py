"""`make bench`: every speed comparison in turn, each writing its rows of docs/speed.md.

python benchmarks/all.py [NAME...]
"""

import subprocess
import sys
from pathlib import Path

BENCHMARKS = {
    "small": "main_job.py small",
    "large": "main_job.py large",
    "tag": "tag.py",
    "thesis": "paper_scale.py thesis",
    "french": "paper_scale.py french",
    "extraction": "extraction.py speed",
    "language": "language.py",
    "features": "features.py",
    "register": "register.py speed",
    "style": "style_speed.py embed --layers 3 --texts 400",
    "crawl": "crawl.py --pages 80 --delay 0.01",
}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(BENCHMARKS):
        sys.exit(f"there is no benchmark {', '.join(sorted(unknown))}: choose from {', '.join(BENCHMARKS)}")
    for name in sys.argv[1:] or BENCHMARKS:
        script, *arguments = BENCHMARKS[name].split()
        subprocess.run([sys.executable, Path(__file__).with_name(script), *arguments], check=True)
