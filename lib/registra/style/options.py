"""Settings for triplets and style encoders."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import AfterValidator, Field

from registra.section import Listed, Section
from registra.text.options import Languages

ROBBERT = "pdelobelle/robbert-v2-dutch-base"
SCRATCH = "scratch"
FROM_SHIPPED = "shipped"
WORDS = "words"

Loss = Literal["in-batch", "triplet", "contrastive"]
Mismatches = Literal["thread", "random"]

_DISTINCT = AfterValidator(lambda values: tuple(dict.fromkeys(values)))


class TripletOptions(Section):
    """How texts with an author become anchors, matches and mismatches."""

    languages: Languages = ()
    """Use only texts in these languages, as ISO 639-1 codes. Empty uses all."""
    mismatches: Mismatches = "thread"
    """`thread` takes the mismatch from the anchor's thread, where it has one, so that topic is no clue."""
    max_texts: int | None = Field(200, ge=3)
    """The most texts of one author in the training split; null for no limit."""
    max_held_out_texts: int | None = Field(200, ge=3)
    """The same for the dev and test splits."""
    meaning: str = WORDS
    """What compares an anchor with a match: `words` for shared words, or an encoder's name or folder."""
    max_similarity: float = Field(0.25, gt=-1, le=1)
    """The cosine that an anchor and its match stay below."""
    across_threads: bool = True
    """Whether an anchor and its match must come from different threads."""

    PAPER: ClassVar[dict[str, Any]] = {
        "mismatches": "random",
        "max_texts": 2500,
        "max_held_out_texts": 1000,
        "meaning": ROBBERT,
        "across_threads": False,
    }


class StyleOptions(Section):
    """How style encoders are trained. One is trained for each combination of data set, loss, margin and seed."""

    encoder: str | None = None
    """A model's name or folder, `shipped` to go on from the shipped encoder, or `scratch` for a small new one. A CPU
    trains the last two in minutes. By default pdelobelle/robbert-v2-dutch-base if most texts are Dutch, and otherwise
    `scratch`."""
    layers: int | None = Field(None, ge=1)
    """Keep only this many of a transformer's layers."""
    max_tokens: int = Field(256, ge=8)
    """Texts are cut after this many tokens."""
    max_texts: int = Field(2_000_000, ge=100)
    """A larger training split is sampled down to about this many texts, which the driver holds in memory."""
    device: str = "auto"
    """`auto`, `cpu`, `cuda` or `cuda:N`. On a cluster, executors use the GPUs that Spark gives them instead."""
    datasets: Annotated[tuple[Literal["capped", "uncapped"], ...], Listed, _DISTINCT] = Field(("capped",), min_length=1)
    """`uncapped` lifts the limits on texts per author."""
    losses: Annotated[tuple[Loss, ...], Listed, _DISTINCT] = Field(("in-batch",), min_length=1)
    """`in-batch` tells many authors apart at once; `triplet` and `contrastive` see one mismatch an anchor."""
    margins: Annotated[tuple[Annotated[float, Field(gt=0, le=2)], ...], Listed, _DISTINCT] = Field((0.5,), min_length=1)
    """For the triplet and contrastive losses."""
    seeds: Annotated[tuple[Annotated[int, Field(ge=0, lt=2**31)], ...], Listed, _DISTINCT] = ()
    """Empty trains once, with `seed`."""
    epochs: int = Field(4, ge=1)
    """Passes over the training split."""
    learning_rate: float | None = Field(None, gt=0)
    """The peak rate. By default 0.00005 for a transformer and 0.005 for the others."""
    batch_triplets: int = Field(8, ge=1)
    """The triplets in a step of the triplet and contrastive losses."""
    batch_tokens: int | None = Field(None, ge=256)
    """The most tokens in a step of the in-batch loss. By default 16,384 for a transformer and 65,536 for the others."""
    edit_weight: float = Field(0.1, ge=0)
    """The weight, beside the in-batch loss, of sentence pairs that differ only in style. 0 trains on authors alone."""
    stel_files: Annotated[tuple[str, ...], Listed] = ()
    """Files in STEL's format to measure on, beside the tasks that `registra stel` put in the lake."""

    PAPER: ClassVar[dict[str, Any]] = {
        "encoder": ROBBERT,
        "max_tokens": 512,
        "datasets": ("uncapped", "capped"),
        "losses": ("triplet", "contrastive"),
        "margins": (0.4, 0.5, 0.6),
        "seeds": (8, 1409, 1812),
        "learning_rate": 2e-5,
    }
