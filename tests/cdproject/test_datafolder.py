from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from cdproject.datafolder import DataFolderError, prepare


def mode(path):
    return path.stat().st_mode & 0o777


def test_a_new_folder_is_private_and_keeps_a_key_of_its_own(tmp_path):
    with ThreadPoolExecutor(8) as pool:
        (key,) = set(pool.map(prepare, [tmp_path / "a"] * 8))
    assert prepare(tmp_path / "a") == key != prepare(tmp_path / "b")
    assert mode(tmp_path / "b") == 0o700


def test_a_folder_with_other_things_in_it_keeps_its_mode_and_our_files_are_private(tmp_path):
    (theirs := tmp_path / "notes.txt").touch()
    tmp_path.chmod(0o755)
    prepare(tmp_path)
    assert mode(tmp_path) == 0o755
    assert {mode(path) for path in tmp_path.iterdir() if path != theirs} == {0o600}


def test_an_unusable_folder_is_explained(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(DataFolderError, match="choose another with --data"):
        prepare(tmp_path / "file")


def test_sqlite_lets_readers_and_a_writer_work_together(db):
    with connection.cursor() as cursor:
        assert cursor.execute("PRAGMA journal_mode").fetchone() == ("wal",)
    assert connection.transaction_mode == "IMMEDIATE"
