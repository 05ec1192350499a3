"""`tag` on 500,000 texts of a few KB, as a whole command, beside a bare two-process loop over the same models.

python benchmarks/tag.py [TEXTS]
"""

import os
import random
import sys
from concurrent.futures import ProcessPoolExecutor

import pyarrow as pa
import pyarrow.parquet as pq

FILES = 10


def write_texts(folder, count):
    """Real pages in five languages, 2,400 characters on average, each time from another place and in another order."""
    from corpora import DATA

    from registra.learning.method import method_of
    from registra.register import REGISTER

    pages = [example.text for example in method_of(REGISTER).read([DATA / "registers" / "core"])]
    sentences = [text.split(". ") for text in pages if len(text) > 2000]
    chance = random.Random(0)
    (draft := folder.with_suffix(".draft")).mkdir(parents=True, exist_ok=True)
    for number in range(FILES):
        ids = range(number, count, FILES)
        drawn = (chance.choice(sentences) for _ in ids)
        texts = [". ".join(chance.sample(page, len(page)))[: chance.randint(1000, 4000)] for page in drawn]
        pq.write_table(pa.table({"id": ids, "text": texts}), draft / f"{number}.parquet", compression="zstd")
    draft.rename(folder)


def bare_loop(file):
    """What a user would write, short of storing the labels."""
    import registra
    from registra.text.language import identify_languages

    models = [registra.load_model(task) for task in ("register", "quality", "formality")]
    for batch in pq.ParquetFile(file).iter_batches(1000, columns=["text"]):
        texts = batch["text"].to_pylist()
        languages = identify_languages(texts)
        for model in models:
            model.predict(texts, languages)


def compare(count):
    from harness import REGISTRA, WORK, fresh, measure, record

    def megabytes(folder):
        return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file()) / 1e6

    if not (texts := WORK / f"texts-{count}").exists():
        write_texts(texts, count)
    os.environ["OMP_NUM_THREADS"] = "1"  # As Spark sets it for its workers.
    loop = measure(sys.executable, __file__, "loop", *texts.iterdir()).seconds
    command = [*REGISTRA, "tag", texts, "--output", tags := fresh("tags")]
    ours = measure(*command).seconds
    record(f"`tag` on {count:,} texts", f"{ours:.0f} s", f"a bare loop: {loop:.0f} s", f"{loop / ours:.2f}")
    size, original = megabytes(tags), megabytes(texts)
    record("Its table", f"{size:.0f} MB", f"the input: {original:.0f} MB", f"{size / original:.2f}")
    record("`tag` with nothing new", f"{measure(*command).seconds:.1f} s")


if __name__ == "__main__":
    if sys.argv[1:2] == ["loop"]:
        with ProcessPoolExecutor(2) as pool:
            list(pool.map(bare_loop, sys.argv[2:]))
    else:
        compare(int(sys.argv[1]) if sys.argv[1:] else 500_000)
