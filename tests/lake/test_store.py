import fsspec
import pytest
from deltalake import DeltaTable

from registra.errors import RegistraError
from registra.lake import upkeep
from registra.lake.lease import LakeBusy, lease, renewed_lease
from registra.lake.store import Lake, Mark
from registra.lake.tables.records import FORGOTTEN


def test_a_commit_with_a_known_mark_is_skipped_even_after_upkeep(tmp_path):
    lake = Lake(tmp_path / "un lac à part")
    for batch in (1, 2, 2, 3):
        lake.append_rows(FORGOTTEN, [{"digest": str(batch)}], Mark("stage", batch))
    assert upkeep.compact(lake) == {"forgotten": 2}
    assert upkeep.vacuum(lake, keep_hours=1) == {}
    assert upkeep.vacuum(lake, keep_hours=0) == {"forgotten": 3}
    lake.append_rows(FORGOTTEN, [{"digest": "again"}], Mark("stage", 3))
    assert sorted(row["digest"] for row in lake.rows(FORGOTTEN)) == ["1", "2", "3"]
    assert lake.sql("SELECT digest FROM forgotten WHERE digest = '2'").to_pylist() == [{"digest": "2"}]


def test_a_lake_from_a_newer_release_is_refused_untouched(tmp_path, registra):
    Lake(tmp_path).create(FORGOTTEN)
    table = DeltaTable(tmp_path / "forgotten")
    table.alter.set_table_properties({"registra.format_version": "99"}, raise_if_not_exists=False)
    before = sorted(tmp_path.rglob("*"))
    outcome = registra("maintain", "--lake", tmp_path)
    assert outcome.status == 1
    assert "table format 99" in outcome.err
    assert sorted(tmp_path.rglob("*")) == before


def test_a_folder_without_tables_is_no_lake(tmp_path):
    with pytest.raises(RegistraError, match="there is no lake at"):
        Lake.existing(tmp_path)


def test_a_second_writer_is_turned_away_until_the_first_ends(tmp_path):
    with lease(Lake(tmp_path)), pytest.raises(LakeBusy, match="another job is writing"), lease(Lake(tmp_path)):
        pass
    with lease(Lake(tmp_path)):
        pass


def test_in_a_store_a_living_holder_blocks_and_a_dead_one_does_not():
    files = fsspec.filesystem("memory")
    files.pipe_file("/leased/_lease/000000000007", b'{"expires": 1}')
    with (
        renewed_lease(files, "/leased/_lease", 60),
        pytest.raises(LakeBusy),
        renewed_lease(files, "/leased/_lease", 60),
    ):
        pass
    with renewed_lease(files, "/leased/_lease", 60):
        assert files.find("/leased") == ["/leased/_lease/000000000008", "/leased/_lease/000000000009"]
