"""Style embeddings (Kole 2024)."""

from registra.learning.task import Answer, Task

STYLE = Task(
    "style",
    Answer.VECTOR,
    options="style",
    wrapper="registra.style.encoder:wrap",
    kinds={
        "style-encoder": "registra.style.encoder:StyleEncoder",
        "cue-encoder": "registra.style.cues.encoder:CueEncoder",
    },
)

WHOLE_CORPUS = "corpus"
GROUPINGS = {"community": "communities", "domain": "sites", "dataset": "data sets", WHOLE_CORPUS: "the whole corpus"}
"""What a profile's texts can have in common, each with a name for readers."""
