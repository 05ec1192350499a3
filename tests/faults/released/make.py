"""Makes lake.tar.xz. Run it with the release, not this tree, on PYTHONPATH: python -m tests.faults.released.make"""

import json
import os
import shutil
import tarfile
import threading
from contextlib import suppress
from http.server import ThreadingHTTPServer
from pathlib import Path
from unittest.mock import patch

from registra.cli.main import main
from registra.lake.store import Lake
from registra.shipped import SHIPPED

from ..material import SAMPLE, SECRET, SEED, SETTINGS, Site, lines, tiny_encoder

HOME = Path("/tmp/sample")
LAKE = HOME / "lake"


def registra(*arguments):
    try:
        main([*map(str, arguments), "--lake", str(LAKE), *(f"--set={each}" for each in SETTINGS)])
    except SystemExit as stop:
        if stop.code:
            raise


def anonymous(entry):
    return entry.replace(uid=0, gid=0, uname="", gname="", deep=False)


shutil.copytree(SAMPLE / "texts", HOME / "texts")
os.chdir(HOME)  # MLflow records the working directory.
encoder = tiny_encoder(HOME / "register" / "encoder")
registra("train", "register", encoder.parent, f"--set=registers.embeddings={encoder}")
registra("promote", Lake(LAKE).rows("models")[0]["model_version"], "--force")
with ThreadingHTTPServer(("127.0.0.1", 0), Site) as server:
    threading.Thread(target=server.serve_forever, daemon=True).start()
    registra("crawl", *(f"http://127.0.0.1:{server.server_port}/{name}" for name in ("a", "moved", "gone")))
registra("run", HOME / "texts", "--set=ingest.dataset=sample", "--seed", shutil.copy(SEED, HOME))
registra("forget", "--domain", "secret.example")
registra("embed", "--model", encoder)
with patch("registra.pipelines.batch.commit_batch", side_effect=InterruptedError), suppress(SystemExit):
    registra("run", lines(HOME / "staged.jsonl", [{"id": 1, "text": SECRET}]))

# A formality model's lexicon is a copy of the one that ships, so the archive only names its files.
shipped = {(SHIPPED / "formality" / name).read_bytes() for name in ("entries.parquet", "forms.parquet")}
copies = {str(f.relative_to(LAKE)): f for f in LAKE.rglob("*") if f.is_file() and f.read_bytes() in shipped}
for file in copies.values():
    file.unlink()
rows = {name: delta.count() for name, delta in Lake(LAKE).tables().items()}
(LAKE / "stored.json").write_text(json.dumps({"shipped": sorted(copies), "rows": rows}))
with tarfile.open(Path(__file__).with_name("lake.tar.xz"), "w:xz") as archive:
    archive.add(LAKE, "lake", filter=anonymous)
shutil.rmtree(HOME)
