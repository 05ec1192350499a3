"""Weighing the evidence of a model's parts into probabilities, on held-out texts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

# The penalties for leaving the starting point, in nats: what all classes share may move far, a class's own little.
_SHARED_PENALTY, _WEIGHT_PENALTY, _BIAS_PENALTY = 2.0, 20.0, 1.0


@dataclass(frozen=True)
class Blend:
    """Platt scaling over several scores per class. Evidence has the shape (texts, parts, classes)."""

    weights: Sequence[Sequence[float]]
    bias: Sequence[float]

    def __call__(self, evidence: np.ndarray) -> np.ndarray:
        return 0.5 + 0.5 * np.tanh(self.logits(evidence) / 2)

    def logits(self, evidence: np.ndarray) -> np.ndarray:
        return (evidence * np.array(self.weights)).sum(axis=1) + self.bias


def calibrate(evidence: np.ndarray, targets: np.ndarray, counted: np.ndarray, start: Blend) -> Blend:
    """The blend near `start` under which the targets are likeliest. `counted` masks the targets that are known."""
    from scipy.optimize import minimize

    _, parts, classes = evidence.shape

    def unpack(change: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        shared, own, bias = np.split(change, [parts, parts + parts * classes])
        return start.weights + shared[:, None] + own.reshape(parts, classes), start.bias + bias

    def objective(change: np.ndarray) -> tuple[float, np.ndarray]:
        weights, bias = unpack(change)
        logits = (evidence * weights).sum(axis=1) + bias
        softplus = np.logaddexp(0, logits)
        errors = (np.exp(logits - softplus) - targets) * counted
        by_weight = (evidence * errors[:, None]).sum(axis=0)
        gradient = np.concatenate([by_weight.sum(axis=1), by_weight.ravel(), errors.sum(axis=0)])
        loss = ((softplus - targets * logits) * counted).sum()
        return loss + penalties @ change**2 / 2, gradient + penalties * change

    penalties = np.repeat([_SHARED_PENALTY, _WEIGHT_PENALTY, _BIAS_PENALTY], [parts, parts * classes, classes])
    weights, bias = unpack(minimize(objective, np.zeros(len(penalties)), jac=True, method="L-BFGS-B").x)
    return Blend(weights.round(4).tolist(), bias.round(4).tolist())
