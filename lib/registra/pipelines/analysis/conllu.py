"""The annotated documents of a selection as one CoNLL-U file, streamed without Spark."""

from collections.abc import Sequence
from typing import Any

from registra.annotation.sentences import DOCUMENT_COLUMNS, as_conllu
from registra.errors import UsageError
from registra.lake.store import Lake
from registra.lake.tables.annotation import SENTENCES
from registra.outputs import check_file, whole_file
from registra.pipelines.analysis.export import check_suffix
from registra.pipelines.analysis.selection import Selection


def check_conllu_file(output: str, inputs: Sequence[str | None]) -> None:
    check_suffix(output, "text", "CoNLL-U", ".conllu")
    check_file(output, inputs)


def export_conllu(lake: Lake, output: str, selection: Selection) -> dict[str, Any]:
    condition, values = selection.condition(lake)
    selected = f"SELECT doc_id, {', '.join(DOCUMENT_COLUMNS)} FROM corpus WHERE {condition}"
    query = f"FROM {SENTENCES.name} JOIN ({selected}) USING (doc_id) ORDER BY doc_id, paragraph, position"
    count = 0
    with whole_file(output) as file:
        for block in as_conllu(row for batch in lake.stream(query, values) for row in batch.to_pylist()):
            file.write(block.encode())
            count += 1
        if not count:
            raise UsageError("no annotated document is selected: give --treebank or --pipeline, or select more")
    return {"output": output, "exported_sentences": count}
