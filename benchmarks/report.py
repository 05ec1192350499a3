"""The time and memory of `registra report` and `registra profiles` on synthetic lakes of growing size.

python benchmarks/report.py [DOCUMENTS...]
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

SEED = Path(__file__).parents[1] / "docs" / "sample" / "seed.jsonl"
FILE_ROWS = 250_000


def write_lake(folder: Path, size: int) -> None:
    """Texts of about 60 words over eight years, on 50,000 sites, each with a style vector."""
    import numpy as np
    import pyarrow as pa
    import pyarrow.compute as pc
    from deltalake import write_deltalake

    from registra import load_model
    from registra.lake.models import StoredModel, store_model
    from registra.lake.store import Lake
    from registra.lake.tables.records import INPUTS
    from registra.lake.tables.style import STYLE_VECTORS
    from registra.lake.tables.texts import CORPUS, DOCUMENTS
    from registra.register.scheme import MAIN
    from registra.shipped import SHIPPED
    from registra.style.vectors import compact, vector_column

    lake, chance = Lake(folder), np.random.default_rng(0)
    store_model(lake, stored := StoredModel.in_folder(SHIPPED / "style"), "style")
    encoder = load_model("style")
    words = " ".join(json.loads(line)["text"] for line in SEED.read_text("utf-8").splitlines()).split()
    sentences = [" ".join(chance.choice(words, 20)) for _ in range(20_000)]
    for start in range(0, size, FILE_ROWS):
        rows = min(FILE_ROWS, size - start)

        def any_of(values, rows=rows):
            return pa.array(values).take(chance.integers(len(values), size=rows))

        vectors = chance.standard_normal((rows, encoder.dimensions), np.float32) / encoder.dimensions**0.5
        columns = {
            "doc_id": pa.array([chance.bytes(16).hex() for _ in range(rows)]),
            "dataset": any_of(["pages", "comments"]),
            "domain": any_of([f"site{n}.example" for n in range(50_000)]),
            "community": any_of([f"forum{n}" for n in range(500)]),
            "text": pc.binary_join_element_wise(*(any_of(sentences) for _ in range(3)), ". "),
            "language": any_of(["fr", "fr", "en", "nl", "de"]),
            "word_count": any_of([60]),
            "created_at": pa.array(chance.integers(1.5e15, 1.75e15, rows)),
            "formality": any_of(["casual", "neutral", "formal"]),
            "formality_confidence": pa.array(chance.random(rows)),
            "register": any_of(MAIN),
            "register_confidence": pa.array(chance.random(rows)),
            "vector": vector_column(compact(vectors, encoder)),
            "model_version": any_of([stored.version]),
        }
        for table in (CORPUS, DOCUMENTS, STYLE_VECTORS):
            filled = [columns.get(field.name, pa.nulls(rows)).cast(field.type) for field in table.schema]
            write_deltalake(lake.create(table), pa.table(filled, table.schema), mode="append")
    lake.append_rows(INPUTS, [{"source": "synthetic", "records": size, "rows": size}])


def measure(command: str, folder: str) -> str:
    """Its time, its time on all cores together, and its peak memory."""
    started, arguments = time.perf_counter(), [sys.executable, "-m", "registra", command, "--lake", "lake"]
    _, status, usage = os.wait4(subprocess.Popen(arguments, cwd=folder, stdout=subprocess.DEVNULL).pid, 0)
    assert status == 0
    seconds, core_seconds = time.perf_counter() - started, usage.ru_utime + usage.ru_stime
    return f"{seconds:5.1f} s {core_seconds:5.1f} core-s {usage.ru_maxrss / 1024:5.0f} MB"


def main(sizes: list[int]) -> None:
    for size in sizes:
        with tempfile.TemporaryDirectory() as scratch:
            # In another process, since a child's peak memory starts at that of its parent.
            with ProcessPoolExecutor(1) as writer:
                writer.submit(write_lake, Path(scratch, "lake"), size).result()
            for command, note in (("report", "computing profiles"), ("profiles", ""), ("report", "reading them")):
                print(f"{size:>10,} documents {measure(command, scratch)}  {command} {note}")
            print(f"the page has {Path(scratch, 'report.html').stat().st_size / 1000:.0f} kB")


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or [250_000, 1_000_000, 2_000_000])
