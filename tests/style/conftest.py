"""A forum whose writers have habits, and a transformer small enough to train in a test."""

import random

import pytest

TOPICS = [
    f"{first}{second}{third}" for first in "bdgklmprst" for second in ("aa", "ee", "oo", "ui") for third in "fkmnprst"
]
ENDINGS = [".", "!", "...", " :)", " xD", "?", " ;-)", ""]
JOINTS = [", ", " , ", " - ", "; ", " & ", " / "]


def forum_comments(authors=60, each=12, threads=12):
    """Topics are random, so only the ending, the joint and the opening capital tell writers apart."""
    draw = random.Random(5)
    for author in range(authors):
        ending, joint, capital = draw.choice(ENDINGS), draw.choice(JOINTS), draw.random() < 0.5
        for number in range(each):
            body = joint.join(" ".join(draw.sample(TOPICS, 3)) for _ in range(2)) + ending
            yield {
                "id": f"c{author}x{number}",
                "author": f"writer{author}",
                "body": body.capitalize() if capital else body,
                "link_id": f"t3_{draw.randrange(threads)}",
                "parent_id": "t3_0",
                "subreddit": "capitals" if capital else ["lower", "quiet"][number % 2],
                "created_utc": 1500000000 + number,
            }


@pytest.fixture(scope="session")
def comments():
    return list(forum_comments())


@pytest.fixture(scope="session")
def tiny_roberta(comments, tmp_path_factory):
    import torch
    from tokenizers import ByteLevelBPETokenizer
    from transformers import RobertaConfig, RobertaModel, RobertaTokenizer

    folder = tmp_path_factory.mktemp("roberta")
    pieces = ByteLevelBPETokenizer()
    special = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    pieces.train_from_iterator([one["body"] for one in comments], 700, special_tokens=special, show_progress=False)
    pieces.save_model(str(folder))
    RobertaTokenizer.from_pretrained(folder).save_pretrained(folder)
    torch.manual_seed(0)
    shape = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 2, "num_hidden_layers": 2}
    calm = {"hidden_dropout_prob": 0, "attention_probs_dropout_prob": 0}
    RobertaModel(RobertaConfig(vocab_size=700, max_position_embeddings=66, **shape, **calm)).save_pretrained(folder)
    return str(folder)
