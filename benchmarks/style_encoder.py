"""The figures of docs/models/style.md. The encoder learned from none of these sets.

python benchmarks/style_encoder.py scores [MODEL]   PAN, Reddit's authors and STEL, beside character n-grams
python benchmarks/style_encoder.py cost             what the vectors add to the CPU time of labelling
python benchmarks/style_encoder.py similar          the whole command, on a lake of a million documents
"""

import gzip
import json
import shutil
import sys
from collections import defaultdict
from random import Random
from statistics import fmean

import numpy as np
import psutil
from corpora import DATA, read_comments, write_comments
from harness import REGISTRA, UNLABELLED, WORK, fresh, measure
from report import write_lake
from sklearn.feature_extraction.text import TfidfVectorizer
from tag import write_texts

import registra
from registra.cli.main import main
from registra.style import dutch_stel, stel
from registra.style.normalise import normalise, without_placeholders
from registra.style.pairing import deal_mismatches, pair_up, shared_words
from registra.style.pan import read_problems, score_problems
from registra.style.tables import table
from registra.style.verification import credit, verify

STYLE = DATA / "style"


def lines(path):
    with gzip.open(path) as file:
        return [json.loads(line) for line in file]


def pan(encode):
    """A problem's known texts count by the mean of their vectors, and once more as one joined text."""

    def ngrams(texts):
        vectorizer = TfidfVectorizer(analyzer="char", ngram_range=(2, 4), sublinear_tf=True, dtype=np.float32)
        return vectorizer.fit_transform(texts).toarray()

    apart = read_problems([STYLE / "pan14.jsonl.gz"])
    joined = {name: [each._replace(known=["\n".join(each.known)]) for each in apart[name]] for name in apart}
    columns = [score_problems(vectors, sets) for sets in (apart, joined) for vectors in (ngrams, encode)]
    rows = ([name, columns[0][name].get("items"), *(each[name]["auc"] for each in columns)] for name in columns[0])
    return table(["AUC", "problems", "n-grams", "encoder", "joined: n-grams", "joined: encoder"], rows)


def reddit_triplets():
    """By the rules of `registra triplets`, with random mismatches, over all authors."""
    random, authors = Random(0), defaultdict(list)
    for text, comment in {normalise(each["body"]): each for each in read_comments()}.items():
        if without_placeholders(text).strip():
            authors[comment["author"]].append((text, comment["link_id"]))
    pairs, spares = [], []
    for author, own in authors.items():
        drawn = [(random.random() < 1 / 3, *each) for each in random.sample(own, min(len(own), 200))]
        spares += [(author, text) for is_spare, text, _ in drawn if is_spare]
        texts, threads = ([each[at] for each in drawn if not each[0]] for at in (1, 2))
        pairs += [(author, texts[one], texts[two]) for one, two, _ in pair_up(threads, shared_words(texts), 0.25)]
    random.shuffle(spares)
    dealt = deal_mismatches([pair[0] for pair in pairs], [spare[0] for spare in spares])
    return [(*pairs[pair][1:], spares[spare][1]) for pair, spare in dealt]


def reddit(encode):
    triplets = reddit_triplets()
    ngrams = TfidfVectorizer(analyzer="char", ngram_range=(1, 3), sublinear_tf=True, lowercase=False)
    found = ngrams.fit_transform([text for triplet in triplets for text in triplet])
    baseline = credit(found[::3].multiply(found[1::3] - found[2::3]).sum(axis=1)).mean()
    row = ["accuracy", len(triplets), baseline, verify(encode, triplets)["accuracy"]]
    return table(["Reddit's authors", "triplets", "n-grams", "encoder"], [row])


def stel_tasks(encode):
    """The Dutch tasks are those that `registra stel` builds from the tweets and the two files of pairs."""
    tweets = [(each["text"], each["id"], each["author"]) for each in lines(STYLE / "tweets-nl.jsonl.gz")]
    pairs = dutch_stel.select_pairs(lambda: tweets, 100)
    for task in dutch_stel.PAIR_COLUMNS:
        pairs += dutch_stel.read_pairs(STYLE / "pairs-nl" / f"{task}.csv", task)
    dutch = {task: stel.make_items([pair[1:3] for pair in pairs if pair.task == task]) for task in dutch_stel.TASKS}
    rows = []
    for language, tasks in {"Dutch": dutch, "English": stel.read_tasks(sorted(STYLE.glob("stel/*.tsv")))}.items():
        scores = {task: list(found.values()) for task, found in stel.score_tasks(encode, tasks).items()}
        rows += [[f"{language} {task}", len(tasks[task]), *scores[task]] for task in tasks]
        rows.append([f"{language}: mean", None, *map(fmean, zip(*scores.values(), strict=True))])
    return table(["task", "items", "STEL", "STEL-or-content"], rows)


def scores(model="style"):
    encoder = registra.load_model(model)

    def encode(texts):
        return encoder.encode([normalise(text) for text in texts])

    for part in (pan, reddit, stel_tasks):
        print(part(encode), end="\n\n", flush=True)


def cpu_seconds():
    """Of this process, Spark's JVM and its workers."""
    own = psutil.Process()
    return sum(sum(each.cpu_times()[:4]) for each in (own, *own.children(recursive=True)))


def cost(pages=20_000, comments=60_000):
    """`run` on a lake that holds documents and segments, in a warm session: the mean of two turns each.

    The JVM grows faster with each turn, so the order is mirrored, after one turn to warm up."""
    if not (texts := WORK / f"texts-{pages}").exists():
        write_texts(texts, int(pages))
    inputs = {"pages": texts, "comments": write_comments(WORK / f"comments-{comments}.zst", int(comments))}
    rows = []
    for name, path in inputs.items():
        main(
            [
                "run",
                str(path),
                "--lake",
                str(start := fresh("unlabelled")),
                "--set=duplicates.enabled=false",
                *UNLABELLED,
            ]
        )
        seconds = defaultdict(list)
        for choice in ("shipped", "none", "shipped", "shipped", "none"):
            lake, before = shutil.copytree(start, fresh("labelled")), cpu_seconds()
            main(["run", "--lake", str(lake), f"--set=models.style={choice}"])
            seconds[choice].append(cpu_seconds() - before)
            if choice == "shipped":
                stored = sum(file.stat().st_size for file in lake.glob("style_vectors/*.parquet"))
                count = registra.open_lake(lake).count("style_vectors")
        plain, with_vectors = fmean(seconds["none"]), fmean(seconds["shipped"][1:])
        rows.append([name, count, plain, with_vectors, with_vectors / plain - 1, round(stored / count)])
    print(table(["texts", "count", "CPU seconds", "with vectors", "added", "bytes a row"], rows))


def similar(size=1_000_000):
    if not (lake := WORK / f"synthetic-{size}").exists():
        write_lake(lake, int(size))
    [doc_id] = registra.open_lake(lake).sql("SELECT max(doc_id) FROM corpus")[0].to_pylist()
    text = "omg noooo thats so bad lol"
    for asked in ([text], [doc_id], [text, "--language=nl", "--formality=casual"]):
        turns = []
        for _ in range(3):
            before = cpu_seconds()
            turns.append((measure(*REGISTRA, "similar", *asked, "--lake", lake).seconds, cpu_seconds() - before))
        print(*asked, "{:.1f} s, {:.1f} s of CPU".format(*min(turns)), sep="  ")


if __name__ == "__main__":
    parts = {"scores": scores, "cost": cost, "similar": similar}
    if len(sys.argv) < 2 or sys.argv[1] not in parts:
        sys.exit(__doc__)
    parts[sys.argv[1]](*sys.argv[2:])
