import errno
import itertools
import os
import shutil
import stat
from pathlib import Path

import filelock
import pytest

from subspan.cli.run import FILES

SAME, NEW = "same/rna.csv same/protein.csv", "new/rna.csv new/protein.csv"
posix = pytest.mark.skipif(os.name != "posix", reason="needs modes and symbolic links")


def test_undo_restores_every_byte_and_only_once(subspan, snapshot):
    assert "nothing to undo" in subspan("undo run", 2).stderr
    subspan(f"update run {SAME}")
    before = snapshot()
    subspan(f"update run {NEW}")
    after = snapshot()
    subspan("undo run")
    assert snapshot() == before
    subspan("undo run", 2)
    subspan(f"update run {NEW}")
    assert snapshot()["labels.csv"] == after["labels.csv"]


def test_a_new_fit_leaves_nothing_to_undo(subspan):
    subspan(f"update run {SAME}")
    subspan("fit old/rna.csv -k 2 -o run --force")
    subspan("undo run", 2)


def test_undo_keeps_what_the_user_typed_since(subspan, table):
    first = table("run/labels.csv")
    subspan(f"update run {SAME}")
    table("run/labels.csv").assign(remark=lambda rows: "on " + rows.index)[::-1].to_csv("run/labels.csv")
    subspan("undo run")
    assert table("run/labels.csv").equals(first.assign(remark="on " + first.index))


def test_undo_removes_a_file_that_was_not_there(subspan, snapshot):
    Path("run/report.html").unlink()
    before = snapshot()
    subspan(f"update run {SAME}")
    subspan("undo run")
    assert snapshot() == before


@pytest.mark.parametrize("line", [f"update run {NEW}", "undo run"])
def test_a_kill_at_any_step_leaves_the_run_before_or_after(subspan, monkeypatch, line):
    """A copy of the folder just before each rename is what a kill at that moment would leave."""

    def state(folder):
        files = [*Path(folder).glob("[!.]*"), *Path(folder).glob(".subspan-undo/*")]
        return {path.relative_to(folder): path.read_bytes() for path in files}

    def copying_first(step):
        def copy_then_step(*arguments):
            shutil.copytree("run", f"killed{next(moments)}")
            return step(*arguments)

        return copy_then_step

    subspan(f"update run {SAME}")
    before, moments = state("run"), itertools.count()
    with monkeypatch.context() as patch:
        for name in ("rename", "replace", "rmdir"):
            patch.setattr(Path, name, copying_first(getattr(Path, name)))
        subspan(line)
    after, outcomes = state("run"), []
    commands = itertools.cycle(["score {}/labels.csv truth.csv", "predict {} same/rna.csv", "inspect {}"])
    for folder in map("killed{}".format, range(next(moments))):
        subspan(next(commands).format(folder))
        outcomes.append([before, after].index(state(folder)))
    assert outcomes == sorted(outcomes)
    assert min(outcomes.count(0), outcomes.count(1)) >= 5
    subspan(line.replace("run", "killed2"))
    assert state("killed2")[Path("labels.csv")] == after[Path("labels.csv")]


@posix
def test_private_files_stay_private_and_links_are_written_through(subspan, snapshot):
    for name in FILES:
        Path("run", name).chmod(0o600)
    Path("run/labels.csv").rename("elsewhere.csv")
    Path("run/labels.csv").symlink_to("../elsewhere.csv")
    before = snapshot()
    for line in (f"update run {SAME}", "undo run"):
        subspan(line)
        files = [path for path in Path("run").rglob("*") if path.name in FILES]
        assert {stat.S_IMODE(path.stat().st_mode) for path in files} == {0o600}
        assert Path("run/labels.csv").is_symlink()
        assert (Path("elsewhere.csv").read_bytes() == before["labels.csv"]) == (line == "undo run")


@pytest.mark.parametrize("line", [f"update run {SAME}", "fit old/rna.csv -o out"])
def test_a_file_system_without_locks_gets_a_message(subspan, snapshot, monkeypatch, line):
    def refuse(*_, **__):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(filelock.FileLock, "acquire", refuse)
    before = snapshot()
    assert "has no file locks" in subspan(line, 2).stderr
    assert (snapshot(), Path("out").exists()) == (before, False)
