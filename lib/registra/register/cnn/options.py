"""Settings for the CNN of Laippala et al. (2019) and its experiments. The defaults are the paper's."""

from pydantic import Field, PositiveInt

from registra.section import Section


class CnnOptions(Section):
    vocabulary: PositiveInt = 100_000
    """The word vectors kept per language, from the top of its file."""
    max_tokens: PositiveInt = 1000
    """A text is cut here, after the words that have no vector are dropped."""
    widths: tuple[PositiveInt, ...] = Field((1,), min_length=1)
    """Filter widths in words, such as [1, 2, 3]. Word order does not carry over between languages."""
    filters: PositiveInt = 128
    """Filters per width."""
    fine_tune: bool = False
    """Train the word vectors too, after which they no longer align across languages."""
    epochs: PositiveInt = 10
    """Passes over the training texts, for the CNN and for fastText."""
    batch_size: PositiveInt = 32
    """Texts per step and worker."""
    learning_rate: float = Field(0.001, gt=0)
    """Adam's step size."""
    repeats: PositiveInt = 10
    """Runs of each experiment, with different seeds."""
    curve_points: PositiveInt = 10
    """Even steps of the learning curve: 10 trains on 10%, 20% and so on of the target language's texts."""
    device: str = "auto"
    """Where `train vectors` and `train cnn` compute: `auto`, `cpu`, `cuda` or `cuda:N`."""
