import os

import pytest
from building import assert_problems, problems

from aisim_gui.spec.files.writing import write_text


@pytest.mark.skipif(os.name != "posix", reason="modes and symbolic links")
def test_writing_keeps_the_mode_and_follows_a_link(tmp_path):
    real, link = tmp_path / "real.yaml", tmp_path / "link.yaml"
    real.write_text("old")
    real.chmod(0o660)
    link.symlink_to(real)
    write_text(link, "new")
    assert (real.read_text(), real.stat().st_mode & 0o777, link.is_symlink()) == ("new", 0o660, True)


def test_a_full_disk_leaves_the_earlier_file_whole(tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    (path := tmp_path / "w.yaml").write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    assert_problems(problems(write_text, path, "new"), "cannot be written: No space left")
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])
