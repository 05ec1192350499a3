"""Losses over unit vectors."""

import torch
from torch.nn import functional

TEMPERATURE = 0.1


def margin_loss(
    name: str, anchor: torch.Tensor, match: torch.Tensor, mismatch: torch.Tensor, margin: float
) -> torch.Tensor:
    """The thesis's `triplet` or `contrastive` loss, on cosine distances."""
    near, far = 1 - (anchor * match).sum(1), 1 - (anchor * mismatch).sum(1)
    if name == "triplet":
        return (near - far + margin).relu().mean()
    return 0.5 * torch.cat([near, (margin - far).relu()]).square().mean()


def in_batch_loss(vectors: torch.Tensor, authors: torch.Tensor, threads: torch.Tensor) -> torch.Tensor:
    """Supervised contrastive loss. A text whose author has no other in the batch serves only as a mismatch.

    An author's texts in one thread share a topic, so they count neither for nor against each other."""
    same = authors[:, None] == authors
    ignored = same & (threads[:, None] == threads)
    scores = (vectors @ vectors.T / TEMPERATURE).masked_fill(ignored, -1e4)
    same &= ~ignored
    matches = same.sum(1)
    losses = -(scores.log_softmax(1) * same).sum(1) / matches.clamp(min=1)
    return losses.sum() / (matches > 0).sum().clamp(min=1)


def edit_loss(vectors: torch.Tensor) -> torch.Tensor:
    """A sentence must be closer to other sentences in its style than to itself in the other style.

    `vectors` is indexed by edit, style (marked or standard) and sentence."""
    twin = (vectors[:, :1] * vectors[:, 1:]).sum(-1, keepdim=True)
    losses = functional.softplus((twin - vectors @ vectors.mT) / TEMPERATURE)
    count = vectors.shape[2]
    return (losses * (1 - torch.eye(count, device=vectors.device))).mean() * count / (count - 1)
