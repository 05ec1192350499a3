"""datatrove's quality filters with their defaults, in its own environment: JSON texts in, JSON verdicts out."""

import json
import sys
from functools import cache

import langcodes
from datatrove.data import Document
from datatrove.pipeline.filters import FineWebQualityFilter, GopherQualityFilter, GopherRepetitionFilter
from datatrove.utils.word_tokenizers import load_word_tokenizer


@cache
def filters(language):
    """With the language's own word tokenizer; None if that needs a download. Gopher's stop words are English."""
    code = langcodes.get(language).to_alpha3()
    try:
        if type(tokenizer := load_word_tokenizer(code)).__name__ != "SpaCyTokenizer":
            return None
        tokenizer.word_tokenize("A test.")
    except (ValueError, ImportError, KeyError):
        return None
    stop_words = {} if language == "en" else {"min_stop_words": 0}
    gopher = [GopherRepetitionFilter(language=code), GopherQualityFilter(language=code, **stop_words)]
    # The samples are cut in mid-sentence and have no line breaks, so the rule on line endings would drop nearly all.
    fineweb = [FineWebQualityFilter(language=code, line_punct_thr=0)]
    return {"Gopher's repetition rules": gopher[:1], "Gopher and FineWeb": gopher + fineweb}


def drops(chosen, text):
    return any(each.filter(Document(text, id="")) is not True for each in chosen)


rows = json.load(sys.stdin)
verdicts = {name: [filters(code) and drops(filters(code)[name], text) for text, code in rows] for name in filters("en")}
json.dump(verdicts, sys.stdout)
