"""The figures of docs/models/style.md. The encoder learned from none of these sets.

python benchmarks/style_encoder.py scores [MODEL]   PAN, Reddit's authors and STEL, beside character n-grams
python benchmarks/style_encoder.py cost             what the vectors add to the CPU time of labelling
python benchmarks/style_encoder.py similar          the whole command, on a lake of a million documents
"""

import gzip
import json
import sys
from collections import defaultdict
from random import Random
from statistics import fmean

import numpy as np
from corpora import DATA, read_comments
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import normalize

import registra
from registra.style import dutch_stel, stel
from registra.style.normalise import normalise, without_placeholders
from registra.style.pairing import deal_mismatches, pair_up, shared_words
from registra.style.tables import table
from registra.style.verification import credit, verify

STYLE = DATA / "style"


def lines(path):
    with gzip.open(path) as file:
        return [json.loads(line) for line in file]


def pan(encode):
    """The AUC of the cosine between a problem's unknown text and its known ones: their mean, and joined."""
    sets = defaultdict(list)
    for problem in lines(STYLE / "pan14.jsonl.gz"):
        sets[problem["set"]].append(problem)
    rows = []
    for name, problems in sorted(sets.items()):
        texts = [text for problem in problems for text in (problem["unknown"], *problem["known"])]
        ngrams = TfidfVectorizer(analyzer="char", ngram_range=(2, 4), sublinear_tf=True, lowercase=False).fit(texts)
        truth, row = [problem["same_author"] for problem in problems], [name, len(problems)]
        for joined in (False, True):
            for vectors in (ngrams.transform, encode):
                row.append(roc_auc_score(truth, [_cosine(vectors, problem, joined) for problem in problems]))
        rows.append(row)
    rows.append(["mean", None, *map(fmean, list(zip(*rows, strict=True))[2:])])
    return table(["PAN 2014", "problems", "n-grams", "encoder", "joined: n-grams", "joined: encoder"], rows)


def _cosine(vectors, problem, joined):
    found = vectors([problem["unknown"], *(["\n".join(problem["known"])] if joined else problem["known"])])
    known = normalize(np.asarray(found[1:].mean(axis=0)).reshape(1, -1))
    return (found[:1] @ known.T).item()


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

    for measure in (pan, reddit, stel_tasks):
        print(measure(encode), end="\n\n", flush=True)


if __name__ == "__main__":
    parts = {"scores": scores}
    if len(sys.argv) < 2 or sys.argv[1] not in parts:
        sys.exit(__doc__)
    parts[sys.argv[1]](*sys.argv[2:])
