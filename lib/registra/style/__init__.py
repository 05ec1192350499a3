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
