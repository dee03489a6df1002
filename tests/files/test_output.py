import pytest

import smorn
from smorn.files.output import MANIFEST, write_folder


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != MANIFEST)
    return {path.relative_to(folder).as_posix(): path.read_text() for path in files}


def test_a_rerun_replaces_its_own_files_and_no_others(tmp_path):
    write_folder(tmp_path, [("a.txt", b"1"), ("deep/b.txt", b"1"), ("of_another_command.txt", b"1")])
    (tmp_path / "notes.txt").write_text("mine")
    assert write_folder(tmp_path, [("a.txt", b"2")], outdated=["deep/*", "notes.txt"]) == []
    assert contents(tmp_path) == {"a.txt": "2", "notes.txt": "mine", "of_another_command.txt": "1"}
    assert write_folder(tmp_path, [("of_another_command.txt", b"2")]) == []


def test_a_users_file_of_the_same_name_stops_the_whole_write(tmp_path):
    (tmp_path / "b.txt").write_text("mine")
    with pytest.raises(smorn.InputError, match="smorn did not write it"):
        write_folder(tmp_path, [("a.txt", b"1"), ("b.txt", b"1")])
    assert contents(tmp_path) == {"b.txt": "mine"}


def test_an_edited_output_is_kept(tmp_path):
    write_folder(tmp_path, [("a.txt", b"1")])
    (tmp_path / "a.txt").write_text("signed")
    assert write_folder(tmp_path, [("a.txt", b"2")]) == [tmp_path / "a.edited-1.txt"]
    assert contents(tmp_path) == {"a.txt": "2", "a.edited-1.txt": "signed"}


def test_a_failure_half_way_leaves_the_earlier_output(tmp_path):
    def files():
        yield "a.txt", b"2"
        raise OSError(28, "No space left on device")

    write_folder(tmp_path, [("a.txt", b"1")])
    with pytest.raises(smorn.InputError, match="No space left"):
        write_folder(tmp_path, files())
    assert contents(tmp_path) == {"a.txt": "1"}


def test_the_manifest_cannot_reach_outside_its_folder(tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "mine.txt").write_text("mine")
    (tmp_path / "out" / MANIFEST).write_text("0  ../mine.txt\n")
    write_folder(tmp_path / "out", [("a.txt", b"1")], outdated=["*"])
    assert (tmp_path / "mine.txt").read_text() == "mine"
