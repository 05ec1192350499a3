"""All settings: defaults, then the preset, then YAML files, then --set. Validated before any work starts."""

import difflib
import re
from collections.abc import Mapping, Sequence
from functools import reduce
from itertools import chain, islice
from pathlib import Path
from typing import Any, Literal

import yaml
from pydantic import Field, ValidationError

from registra.collect.options import CrawlOptions, RefreshOptions, SearchOptions
from registra.errors import UsageError
from registra.extraction.options import ExtractionOptions
from registra.formality.options import FormalityOptions
from registra.learning.options import HeadOptions, SelfTrainingOptions, TrainingOptions
from registra.register.cnn.options import CnnOptions
from registra.register.options import RegisterOptions
from registra.section import Section
from registra.sources.options import IngestOptions, RedditOptions
from registra.spark.options import SparkOptions
from registra.stages.options import BatchOptions, DuplicateOptions, ModelOptions, SegmentOptions
from registra.style.options import StyleOptions, TripletOptions
from registra.text.options import LanguageOptions
from registra.tracking.options import TrackingOptions

MAX_FILE_BYTES = 1 << 20
MAX_VALUES = 200_000
MAX_DEPTH = 20


class Settings(Section):
    lake: str | None = None
    """The folder or URI of the tables."""
    preset: Literal["default", "paper"] = "default"
    """`paper` puts the papers' own settings in place of the defaults."""
    seed: int = Field(0, ge=0)
    """Fixes every random choice."""
    spark: SparkOptions = Field(default_factory=SparkOptions)
    tracking: TrackingOptions = Field(default_factory=TrackingOptions)
    batch: BatchOptions = Field(default_factory=BatchOptions)
    ingest: IngestOptions = Field(default_factory=IngestOptions)
    reddit: RedditOptions = Field(default_factory=RedditOptions)
    extraction: ExtractionOptions = Field(default_factory=ExtractionOptions)
    language: LanguageOptions = Field(default_factory=LanguageOptions)
    duplicates: DuplicateOptions = Field(default_factory=DuplicateOptions)
    segments: SegmentOptions = Field(default_factory=SegmentOptions)
    models: ModelOptions = Field(default_factory=ModelOptions)
    head: HeadOptions = Field(default_factory=HeadOptions)
    formality: FormalityOptions = Field(default_factory=FormalityOptions)
    self_training: SelfTrainingOptions = Field(default_factory=SelfTrainingOptions)
    registers: RegisterOptions = Field(default_factory=RegisterOptions)
    cnn: CnnOptions = Field(default_factory=CnnOptions)
    triplets: TripletOptions = Field(default_factory=TripletOptions)
    style: StyleOptions = Field(default_factory=StyleOptions)
    training: TrainingOptions = Field(default_factory=TrainingOptions)
    search: SearchOptions = Field(default_factory=SearchOptions)
    crawl: CrawlOptions = Field(default_factory=CrawlOptions)
    refresh: RefreshOptions = Field(default_factory=RefreshOptions)


def load_settings(files: Sequence[str] = (), overrides: Sequence[str] = (), lake: str | None = None) -> Settings:
    layers = [*map(_read_yaml, files), *map(_parse_override, overrides), {"lake": lake} if lake else {}]
    given: dict[str, Any] = reduce(_merge, layers, {})
    if given.get("preset") == "paper":
        given = _merge(_paper_preset(Settings), given)
    try:
        return Settings.model_validate(given)
    except ValidationError as error:
        raise UsageError("; ".join(_explain(problem) for problem in error.errors())) from None


def subsections(section: type[Section]) -> dict[str, type[Section]]:
    annotations = {name: field.annotation for name, field in section.model_fields.items()}
    return {name: kind for name, kind in annotations.items() if isinstance(kind, type) and issubclass(kind, Section)}


def _paper_preset(section: type[Section]) -> dict[str, Any]:
    return _merge({name: _paper_preset(kind) for name, kind in subsections(section).items()}, section.PAPER)


def _merge(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in changes.items():
        nested = isinstance(value, Mapping) and isinstance(merged.get(key), Mapping)
        merged[key] = _merge(merged[key], value) if nested else value
    return merged


class _Loader(yaml.BaseLoader):
    """Leaves scalars as text for the settings to convert, so that `no` can be Norwegian and `007` a name."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        """PyYAML would let a second `language:` drop the first in silence."""
        first: dict[str, yaml.Node] = {}
        for key, _ in node.value:
            if isinstance(key.value, str) and first.setdefault(key.value, key) is not key:
                raise yaml.MarkedYAMLError(None, None, f"{key.value} is given twice: join the two", key.start_mark)
        return super().construct_mapping(node, deep)


_Loader.add_implicit_resolver("null", re.compile(r"^(?:~|null|)$"), ["~", "n", ""])
_Loader.add_constructor("null", lambda loader, node: None)


def _load(content: str | bytes) -> Any:
    try:
        level = [loaded := yaml.load(content, _Loader)]
    except RecursionError:
        raise yaml.YAMLError(f"it is nested over {MAX_DEPTH} levels deep") from None
    # Aliases let a few lines stand for billions of values.
    for _ in range(MAX_DEPTH):
        inner = (each.values() if isinstance(each, dict) else each for each in level if isinstance(each, dict | list))
        if len(level := list(islice(chain.from_iterable(inner), MAX_VALUES + 1))) > MAX_VALUES:
            raise yaml.YAMLError(f"it holds over {MAX_VALUES:,} values")
    if level:
        raise yaml.YAMLError(f"it is nested over {MAX_DEPTH} levels deep")
    return loaded


def _read_yaml(path: str) -> dict[str, Any]:
    try:
        with Path(path).expanduser().open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
        if len(content) > MAX_FILE_BYTES:
            raise UsageError(f"{path} is larger than the {MAX_FILE_BYTES >> 20} MiB that settings may be")
        values = _load(content) or {}
    except OSError as error:
        raise UsageError(f"cannot read the settings in {path}: {error.strerror}") from None
    except yaml.reader.ReaderError as error:
        raise UsageError(f"{path} is not UTF-8 text at position {error.position}: save the file as UTF-8") from None
    except (yaml.YAMLError, ValueError, OverflowError) as error:  # The last two come from an escape such as "\U".
        problem = " ".join(str(error).replace('in "<byte string>", ', "at ").split())
        raise UsageError(f"{path} is not valid YAML: {problem}") from None
    if not isinstance(values, dict):
        raise UsageError(f"{path} must hold `section: {{key: value}}` entries, like conf/defaults.yaml")
    # A section whose keys are all commented out is empty, not null.
    return {key: value for key, value in values.items() if value is not None or key not in subsections(Settings)}


def _parse_override(override: str) -> dict[str, Any]:
    key, equals, text = override.partition("=")
    if not equals:
        raise UsageError(f"--set {override}: write it as section.key=value")
    try:
        structured = text.startswith(("[", "{")) or text == "null"
        value: Any = _load(text) if structured else text
    except (yaml.YAMLError, ValueError, OverflowError):
        raise UsageError(f"--set {override}: write a list as [a, b] and a mapping as {{key: value}}") from None
    # The names of Spark properties hold dots themselves.
    for name in reversed(key.strip().split(".", 2 if key.startswith("spark.conf.") else -1)):
        value = {name: value}
    return dict(value)


def _explain(problem: Mapping[str, Any]) -> str:
    path = [str(part) for part in problem["loc"]]
    if problem["type"] == "extra_forbidden":
        section: type[Section] = Settings
        for name in path[:-1]:
            section = subsections(section).get(name, section)
        near = difflib.get_close_matches(path[-1].lower(), section.model_fields, n=1)
        hint = f"did you mean {near[0]}?" if near else f"choose from {', '.join(section.model_fields)}"
        return f"unknown setting {'.'.join(path)}: {hint}"
    given = "" if isinstance(problem["input"], Mapping) else f"={problem['input']!r}"
    return f"setting {'.'.join(path)}{given}: {problem['msg'].removeprefix('Value error, ')}"
