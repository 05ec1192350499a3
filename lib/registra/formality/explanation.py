"""Why a text got its formality label: each input's share in it, and the words behind that input."""

from collections import Counter
from dataclasses import asdict, dataclass
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa

from registra.formality import ngrams, passages, surface
from registra.formality.features_table import FEATURES
from registra.formality.inputs import SCALE_SCORE
from registra.formality.model import LANGUAGE, FormalityModel
from registra.formality.network import Network
from registra.formality.pulls import pulls_of, strongest
from registra.formality.scale import LEVELS, Scale
from registra.learning.model import Prediction
from registra.shipped import SHIPPED
from registra.text.plain import plain

DESCRIPTIONS = {
    **{feature.name: feature.description for feature in FEATURES},
    **{name: name.replace("_", " ").capitalize() for name in surface.NAMES},
    "shortness": "How short the text is",
    "ngrams_casual": "Words and word pairs learned as casual",
    "ngrams_formal": "Words and word pairs learned as formal",
    "ngrams_none": "Words and word pairs learned as fitting no class",
    SCALE_SCORE: "The score of the scale that all languages share",
}
CAUSES_SHOWN, WORDS_SHOWN = 8, 8
_ORDERS = 32


@dataclass(frozen=True)
class Cause:
    feature: str
    description: str
    effect: float
    """What it adds to the label's probability, or takes from it."""
    value: float
    typical: float
    words: list[str]


@dataclass(frozen=True)
class Explanation:
    """`typical` and the effects of all causes add up to the label's probability."""

    label: str
    typical: float
    """The label's probability for a text whose every input is typical."""
    causes: list[Cause]
    """One for each input that the network reads, the strongest first."""


def explain(model: FormalityModel, text: str, label: str) -> Explanation:
    """The text is taken to be French."""
    reads, inputs = model.network.reads, model.inputs.columns([text])
    values = np.array([inputs[name][0] for name in reads])
    typical = np.array([typical_inputs()[name] for name in reads], np.float32)
    base, effects = shapley_values(model.network, values, typical, label)

    words = {
        name: [word for word, _ in Counter(found).most_common()]
        for name, found in model.inputs.featurizer.explain(text).items()
    }
    names, parts = model.inputs.scorer.parts(plain(text))
    for name, column in zip(ngrams.NAMES, parts.T, strict=True):
        # A score that is lower than usual is explained by the n-grams that lower it.
        pulls = column * np.sign(inputs[name][0] - typical_inputs()[name])
        words[name] = [names[row] for row in np.argsort(-pulls, kind="stable")[:WORDS_SHOWN] if pulls[row] > 0]
    if scale := model.inputs.scale:
        is_high = inputs[SCALE_SCORE][0] > typical_inputs()[SCALE_SCORE]
        words[SCALE_SCORE] = strongest(pulls_of(scale, text), 1 if is_high else -1, WORDS_SHOWN)
    causes = [
        Cause(name, DESCRIPTIONS[name], effect, value, usual, words.get(name, [])[:WORDS_SHOWN])
        for name, effect, value, usual in zip(reads, effects.tolist(), values.tolist(), typical.tolist(), strict=True)
    ]
    return Explanation(label, base, sorted(causes, key=lambda cause: -abs(cause.effect)))


def explain_by_words(scale: Scale, text: str, language: str | None, label: str) -> Explanation:
    """For a language without features. What is typical is the text without its most casual and most formal words."""
    pulls = pulls_of(scale, text)
    casual, formal = (strongest(pulls, direction, WORDS_SHOWN) for direction in (-1, 1))
    taken_out = [sum(pulls[word] for word in words) for words in ([], casual, formal, casual + formal)]
    scores = scale.aligned(scale.gauge([text])[0, 0] - np.array(taken_out), [language] * len(taken_out))
    probabilities = scale.probabilities(scores, np.full(len(scores), len(text)))
    whole, no_casual, no_formal, neither = probabilities[:, list(LEVELS).index(label)].tolist()

    def cause(side: str, words: list[str], without_these: float, without_others: float) -> Cause:
        # The Shapley value among two: the mean of what they add first and of what they add last.
        effect = (without_others - neither + whole - without_these) / 2
        return Cause(f"{side}_words", f"Words that make it more {side}", effect, len(words), 0, words)

    causes = [cause("casual", casual, no_casual, no_formal), cause("formal", formal, no_formal, no_casual)]
    return Explanation(label, neither, sorted(causes, key=lambda each: -abs(each.effect)))


def summary(model: FormalityModel, text: str, language: str | None, prediction: Prediction) -> dict[str, Any] | None:
    """As JSON, for the likeliest class, even where that is too unsure to be the label. None for an unread text."""
    if not prediction.probabilities:
        return None
    likeliest = prediction.label if prediction.labels else max(model.classes, key=prediction.probabilities.__getitem__)
    if model.scale and language != LANGUAGE:
        found = explain_by_words(model.scale, text, language, likeliest)
    else:
        found = explain(model, text, likeliest)
    features = [
        {key: round(value, 4) if isinstance(value, float) else value for key, value in asdict(cause).items()}
        for cause in found.causes[:CAUSES_SHOWN]
    ]
    others = sum(cause.effect for cause in found.causes[CAUSES_SHOWN:])
    return {"label": likeliest, "typical": round(found.typical, 4), "features": features, "others": round(others, 4)}


def shapley_values(network: Network, values: np.ndarray, typical: np.ndarray, label: str) -> tuple[float, np.ndarray]:
    """The label's probability at `typical`, and the mean change as each input in turn takes its own value.

    The mean is over fixed random orders of the inputs and their reverses, which cancels most of the noise."""
    size = len(values)
    turns = np.random.default_rng(0).random((_ORDERS, size)).argsort(axis=1)
    turns = np.vstack([turns, size - 1 - turns])
    changed = turns.T[:, :, None] < np.arange(size + 1)
    columns = np.where(changed, values[:, None, None], typical[:, None, None]).reshape(size, -1)
    probabilities = network.probabilities(pa.table(dict(zip(network.reads, columns, strict=True))))
    paths = probabilities[:, network.classes.index(label)].astype(np.float64).reshape(len(turns), size + 1)
    return float(paths[0, 0]), np.take_along_axis(np.diff(paths), turns, axis=1).mean(axis=0)


@cache
def typical_inputs() -> dict[str, float]:
    """The mean of each input over the shipped web passages."""
    rows = passages.load_rows(SHIPPED / "formality")
    whole = np.array([not name.endswith(passages.EXCERPT) for name in rows["id"].to_pylist()])
    return {name: float(rows[name].to_numpy()[whole].mean()) for name in DESCRIPTIONS}
