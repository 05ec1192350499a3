"""The public data sets that the recipes need, downloaded from their own homes and resumed after an interruption."""

import logging
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import requests
from filelock import FileLock
from tqdm import tqdm

from registra.collect.client import retry_after, user_agent
from registra.errors import RegistraError, UsageError
from registra.outputs import check_place

GITHUB = "https://raw.githubusercontent.com"
CONVOKIT = "https://zissou.infosci.cornell.edu/convokit/datasets/subreddit-corpus"
MUSE = "https://dl.fbaipublicfiles.com/arrival/vectors"
SPLITS = ("train", "dev", "test")
STEL_TASKS = (
    "characteristics/quad_questions_char_contraction.tsv",
    "characteristics/quad_questions_char_substitution.tsv",
    "characteristics/quad_questions_definite-abstract_100.tsv",
    "characteristics/quad_questions_em-subj-pronoun_100.tsv",
    "dimensions/quad_stel-dimension_formal-100_sample.tsv",
    "dimensions/quad_stel-dimension_simple-100_sample.tsv",
)
# The files of each set: where they go, and where they come from.
SETS: dict[str, dict[str, str]] = {
    "wiktionary": {"french/wiktionary.jsonl.gz": "https://kaikki.org/frwiktionary/raw-wiktextract-data.jsonl.gz"},
    "core": {
        **{f"registers/core/en/{s}.tsv.gz": f"{GITHUB}/TurkuNLP/CORE-corpus/HEAD/{s}.tsv.gz" for s in SPLITS},
        **{
            f"registers/core/{language}/{s}.tsv.gz": f"{GITHUB}/TurkuNLP/multilingual-CORE/HEAD/{language}/{s}.tsv.gz"
            for language in ("fi", "fr", "sv", "tr")
            for s in SPLITS
        },
    },
    "fincore": {f"registers/fincore2019/{s}.tsv": f"{GITHUB}/TurkuNLP/FinCORE/HEAD/data/{s}.tsv" for s in SPLITS},
    "muse": {f"muse/wiki.multi.{language}.vec": f"{MUSE}/wiki.multi.{language}.vec" for language in ("en", "fi")},
    "stel": {f"style/stel/{Path(task).name}": f"{GITHUB}/nlpsoc/STEL/HEAD/Data/STEL/{task}" for task in STEL_TASKS},
}
TIMEOUT = 60
# Attempts in a row that bring no new byte.
ATTEMPTS = 4
MAX_PAUSE = 60

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Downloader:
    folder: Path
    mirror: str | None = None
    """Serves https://HOST/PATH as MIRROR/HOST/PATH."""

    def fetch(self, names: list[str]) -> Iterator[Path]:
        """Each file once it is whole. One that fails does not stop the others; the error comes last."""
        check_place(self.folder)
        failures = []
        for name, url in {name: url for each in names for name, url in self._files(each).items()}.items():
            try:
                yield self._download(url, self.folder / name)
            except RegistraError as error:
                failures.append(str(error))
        if failures:
            raise RegistraError("; ".join(failures))

    def _files(self, name: str) -> dict[str, str]:
        if name.lower() in SETS:
            return SETS[name.lower()]
        if muse := re.fullmatch(r"muse:([a-z]{2})", name.lower()):
            return {f"muse/wiki.multi.{muse[1]}.vec": f"{MUSE}/wiki.multi.{muse[1]}.vec"}
        if subreddit := re.fullmatch(r"(?i:subreddit):(?:/?r/)?(\w[\w.-]*)", name, re.ASCII):
            file = f"{subreddit[1]}.corpus.zip"
            return {f"style/{file}": f"{CONVOKIT}/corpus-zipped/{self._group(subreddit[1])}/{file}"}
        raise UsageError(f"there is no data set {name!r}: choose from {', '.join(SETS)}, muse:LANG, subreddit:NAME")

    def _group(self, subreddit: str) -> str:
        """ConvoKit files subreddits in folders named `FIRST~-~LAST`."""
        index = self._download(f"{CONVOKIT}/subreddit-groupings.txt", self.folder / "style" / ".subreddit-groupings")
        for group in index.read_text("utf-8", "replace").split():
            first, _, last = group.partition("~-~")
            if first <= subreddit <= (last or first):
                return group
        raise UsageError(f"ConvoKit has no subreddit {subreddit!r}: its names are case-sensitive, and end in 2018")

    def _download(self, url: str, path: Path) -> Path:
        if self.mirror:
            url = f"{self.mirror.rstrip('/')}/{url.removeprefix('https://')}"
        part = path.with_name(f".{path.name}.part")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(part.with_suffix(".lock")):
                if not path.exists():
                    _complete(url, part)
                    part.replace(path)
                    part.with_suffix(".version").unlink(missing_ok=True)
        except OSError as error:
            raise RegistraError(f"cannot write {path}: {error.strerror}") from None
        return path


def _complete(url: str, part: Path) -> None:
    furthest = failures = 0
    while True:
        try:
            return _resume(url, part)
        except requests.RequestException as error:
            answer = error.response
            cause = type(error).__name__ if answer is None else f"HTTP {answer.status_code}"
            if isinstance(error, ValueError) or (answer is not None and answer.status_code in (401, 403, 404, 410)):
                raise RegistraError(f"cannot download {url}: {cause}") from None
            size = part.stat().st_size if part.exists() else 0
            furthest, failures = max(furthest, size), 0 if size > furthest else failures + 1
            if failures >= ATTEMPTS:
                raise RegistraError(f"cannot download {url}: {cause}; run again to resume") from None
            log.info("%s: %s after %d bytes; trying again", url, cause, size)
            asked = 0.0 if answer is None else retry_after(answer.headers.get("Retry-After"))
            time.sleep(min(max(asked, 2**failures - 1), MAX_PAUSE))


def _resume(url: str, part: Path) -> None:
    """If-Range makes the server start over when the file has changed, so two versions are never spliced."""
    version = part.with_suffix(".version")
    known = version.read_text("latin-1") if version.exists() and part.exists() else ""
    start = part.stat().st_size if known else 0
    headers = {"User-Agent": user_agent(), "Accept-Encoding": "identity"}
    headers |= {"Range": f"bytes={start}-", "If-Range": known} if start else {}
    with requests.get(url, headers=headers, stream=True, timeout=TIMEOUT) as response:
        span = response.headers.get("Content-Range", "")
        if response.status_code == 416 and span == f"bytes */{start}":
            return
        if response.status_code == 416 or (response.status_code == 206 and not span.startswith(f"bytes {start}-")):
            version.unlink(missing_ok=True)
            raise requests.HTTPError(response=response)
        response.raise_for_status()
        if response.headers.get("Content-Type", "").startswith("text/html"):
            raise RegistraError(f"cannot download {url}: the answer is a web page, not the data")
        if response.status_code != 206:
            start = 0
            part.write_bytes(b"")
            etag = response.headers.get("ETag", "")
            strong = "" if etag.startswith("W/") else etag
            version.write_text(strong or response.headers.get("Last-Modified", ""), "latin-1")
        length = response.headers.get("Content-Length", "")
        total = start + int(length) if length.isdecimal() else None
        name = url.rpartition("/")[2]
        with (
            part.open("ab") as file,
            tqdm(desc=name, total=total, initial=start, unit="B", unit_scale=True, leave=False, disable=None) as bar,
        ):
            for piece in response.iter_content(1 << 16):
                bar.update(file.write(piece))
        whole = span.rpartition("/")[2]
        if whole.isdecimal() and part.stat().st_size < int(whole):
            raise requests.ConnectionError
