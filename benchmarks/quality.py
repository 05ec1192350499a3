"""The quality model on inspected pages that it has not seen: by script, in unseen languages, and beside datatrove.

python benchmarks/quality.py
"""

import json
import subprocess
import unicodedata
from collections import Counter, defaultdict
from pathlib import Path
from statistics import fmean

import numpy as np
from corpora import DATA
from main_job import datatrove_python

from registra.learning.splits import places
from registra.learning.web_passages import read_web_passages
from registra.quality import JUNK
from registra.quality.training import QualityFitter, answers, read_judged, scores, split

FOLDS, LEAST_JUNK = 5, 5


def script_of(text):
    names = Counter(unicodedata.name(letter, "?").split()[0] for letter in text[:200] if letter.isalpha())
    return max(names, key=names.get, default="?")


def cross_validated(fitter, judged):
    """Each text's answer from a model that set no weight or threshold on it."""
    folds = (places([each.text for each in judged], [str(each.is_junk) for each in judged], 2) * FOLDS).astype(int)
    found = {}
    for fold in range(FOLDS):
        held = [each for each, own in zip(judged, folds, strict=True) if own == fold]
        model = fitter.fit([each for each, own in zip(judged, folds, strict=True) if own != fold])
        found |= zip(held, answers(model, held), strict=True)
    return [found[each] for each in judged]


def report_scripts(judged, predictions):
    lost = defaultdict(list)
    for each, prediction in zip(judged, predictions, strict=True):
        if not each.is_junk:
            lost[script_of(each.text)].append(prediction.label == JUNK)
    for script, flags in sorted(lost.items()):
        if len(flags) >= 50:
            print(f"{script}: {fmean(flags):.3f} of {len(flags)} natural pages lost")


def report_unseen_languages(fitter, judged):
    junk, found = Counter(each.language for each in judged if each.is_junk), {}
    for language in sorted(code for code in junk if junk[code] >= LEAST_JUNK):
        own = [each for each in judged if each.language == language]
        model = fitter.fit([each for each in judged if each.language != language])
        found[language] = scores(answers(model, own), own)["auc"]
    print(f"AUC with the language held out: mean {fmean(found.values()):.3f} of {found}")


def report_peer(judged, predictions):
    """Each of the peer's filters, and Registra with the threshold at which it loses as many natural pages."""
    rows = json.dumps([(each.text, each.language) for each in judged])
    command = [datatrove_python(), Path(__file__).with_name("datatrove_filters.py")]
    verdicts = json.loads(subprocess.run(command, input=rows, stdout=subprocess.PIPE, text=True, check=True).stdout)
    is_junk = np.array([each.is_junk for each in judged])
    estimates = np.array([each.probabilities[JUNK] for each in predictions])
    for name, dropped in verdicts.items():
        is_read, dropped = np.array([each is not None for each in dropped]), np.array(dropped, bool)
        junk, natural = is_junk & is_read, ~is_junk & is_read
        lost, caught = dropped[natural].mean(), dropped[junk].mean()
        ours = np.mean(estimates[junk] > np.quantile(estimates[natural], 1 - lost))
        print(f"{name}, on {is_read.sum()} pages: loses {lost:.3f}, catches {caught:.3f}; Registra catches {ours:.3f}")


def main():
    judged = read_judged(DATA / "web" / "inspected.jsonl.gz")
    fitter = QualityFitter(judged, read_web_passages(DATA / "web" / "passages.jsonl.gz"), seed=0)
    learned, held_out = split(judged)
    print("held-out quarter:", scores(answers(fitter.fit(learned), held_out), held_out))
    predictions = cross_validated(fitter, judged)
    print("cross-validated:", scores(predictions, judged))
    report_scripts(judged, predictions)
    report_peer(judged, predictions)
    report_unseen_languages(fitter, judged)


if __name__ == "__main__":
    main()
