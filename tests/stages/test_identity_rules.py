from registra.stages.identity.entries import ROW, Entry
from registra.stages.identity.links import by_masked_text, by_name, by_text
from registra.stages.identity.versions import settle


def row(text, edition, stored=False, url=None, own_id="7", cells=0, **more):
    place = {"dataset": "export", "source": f"{edition}.csv", "position": len(text), "edition": edition}
    hashes = {"content": hash(text), "gist": hash(text.lower()), "cells": cells}
    names = {"doc_id": text, "key": text, "stored_key": text if stored else None, "own_id": own_id, "url": url}
    state = {"row": None if stored else 1, "kind": ROW, "loose": not stored, "taken": False, "outdated": False}
    return Entry(**dict.fromkeys(Entry.__slots__) | place | hashes | names | state | more)


def keys(*rows, stable_ids=True):
    return [entry.key for entry in by_name(list(rows), 0.75, stable_ids)]


def test_only_a_stable_id_lets_a_different_text_replace_another():
    assert keys(row("a", 1, stored=True), row("b", 2), row("c", 3)) == ["a", "a", "a"]
    assert keys(row("a", 1, stored=True), row("b", 2), row("A", 3), stable_ids=False) == ["a", "b", "a"]
    assert keys(row("a", 1, own_id=None, url="u"), row("b", 2, own_id=None, url="u")) == ["a", "b"]
    assert keys(row("a", 1, url="u"), row("b", 2, url="v")) == ["a", "b"]


def test_an_id_that_a_file_repeats_is_not_stable():
    assert keys(row("a", 1), row("b", 2), row("c", 2)) == ["a", "b", "c"]
    assert keys(row("a", 1, stored=True), row("b", 1, stored=True), row("c", 2)) == ["a", "b", "c"]


def test_another_person_s_few_words_are_no_version():
    for rule in (by_text, lambda group: by_name(group, 0.75, False)):
        for own_id, text, expected in (("7", "A", "new"), (None, "a", "new"), ("7", "a", "a")):
            old = row("a", 1, stored=True, own_id=own_id, author="ana")
            rule([old, new := row(text, 2, own_id=own_id, cells=1, author="bo", key="new")])
            assert new.key == expected


def test_a_text_is_an_earlier_reading_only_if_it_hides_more_names_or_fewer():
    for pseudonyms, erased in ((0, True), (1, False)):
        by_masked_text([old := row("a", 1, stored=True, pseudonyms=pseudonyms), row("b", 2, pseudonyms=1)])
        assert old.outdated == erased


def test_an_older_edition_changes_nothing_and_a_newer_one_updates():
    for edition, updated in ((1, False), (3, True)):
        [verdict] = settle([row("a", 2, stored=True), row("a", edition, cells=1)], batch=3)
        assert (verdict.present, verdict.updated, verdict.doc_id) == (True, updated, "a" if updated else None)
