"""From a Wiktionary extract to the word lists behind the features and the queries (Lecorvé et al., section 4)."""

import logging
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa
from tqdm import tqdm

from registra.errors import RegistraError
from registra.formality.lexicon import ENTRIES, FILES, Lexicon, is_lexicon_file
from registra.formality.lexicon.build import build_lexicon
from registra.formality.morphology import Morphology
from registra.lake.store import Lake
from registra.lake.tables.lexicon import LEXICON
from registra.outputs import check_file, whole_file
from registra.pipelines.job import Job
from registra.sources.streams import encoding_of, is_decoded, open_bytes, text_lines

log = logging.getLogger(__name__)

LONGEST_LINE = 32 << 20


def read_lexicon(wiktionary: str, lefff: str | None = None) -> Lexicon:
    morphology = Morphology.from_lefff(_lines(lefff), lefff) if lefff else Lexicon.shipped().morphology
    return build_lexicon(_lines(wiktionary), wiktionary, morphology)


def check_lexicon_files(output: str, inputs: Sequence[str | None]) -> None:
    for name in FILES:
        check_file(Path(output, name), inputs, known=is_lexicon_file)


def write_lexicon_files(lexicon: Lexicon, output: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        for saved in lexicon.save(scratch).iterdir():
            with whole_file(Path(output, saved.name), known=is_lexicon_file) as file:
                file.write(saved.read_bytes())


def store_lexicon(job: Job, lexicon: Lexicon) -> None:
    """Make it the lake's lexicon. The same lists a second time commit nothing."""
    if job.lake.count(LEXICON) and lake_lexicon(job.lake).entries.equals(lexicon.entries):
        log.info("The lake already has this lexicon")
        return
    job.lake.replace_rows(LEXICON, (row | {"run_id": job.run_id} for row in lexicon.entries.to_pylist()))
    job.counts["lexicon"] = lexicon.entries.num_rows


def lake_lexicon(lake: Lake) -> Lexicon:
    """The lake's own lexicon if it has one, else the shipped one."""
    return Lexicon.from_entries(entries) if (entries := lake_entries(lake)) else Lexicon.shipped()


def lake_entries(lake: Lake) -> pa.Table | None:
    return lake.table(LEXICON.name, ENTRIES.names) if lake.count(LEXICON) else None


def _lines(uri: str) -> Iterator[str]:
    with open_bytes(uri) as stream:
        lines = text_lines(stream, encoding_of(stream, "utf-8"), LONGEST_LINE)
        for number, line in enumerate(tqdm(lines, desc=uri, unit=" lines", disable=None, leave=False), start=1):
            if line is None:
                raise RegistraError(f"{uri}, line {number}: over {LONGEST_LINE >> 20} MB; expected one entry a line")
            if not is_decoded(line):
                raise RegistraError(f"{uri}, line {number}: not UTF-8; save the file as UTF-8")
            yield line
