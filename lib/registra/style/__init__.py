"""Style embeddings (Kole 2024)."""

from registra.learning.task import Answer, Task

STYLE = Task("style", Answer.VECTOR, kinds={"style-encoder": "registra.style.encoder:StyleEncoder"})
