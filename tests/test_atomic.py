import os
import stat

import pytest

from subspan.atomic import atomic_write


@pytest.mark.skipif(os.name != "posix", reason="needs modes and symbolic links")
@pytest.mark.parametrize("mode", [0o600, 0o664, 0o400])
def test_a_file_keeps_its_mode_and_a_link_stays_one(tmp_path, mode):
    real, link = tmp_path / "real", tmp_path / "link"
    real.write_bytes(b"old")
    real.chmod(mode)
    link.symlink_to("real")
    with atomic_write(link) as file:
        file.write(b"new")
        assert not any(draft.stat().st_mode & 0o077 for draft in tmp_path.glob(".*"))
    assert (link.is_symlink(), real.read_bytes(), stat.S_IMODE(real.stat().st_mode)) == (True, b"new", mode)


@pytest.mark.parametrize("name", ["absent/file", ""])
def test_an_error_names_the_path_that_was_asked_for(tmp_path, name):
    with pytest.raises(OSError, match=tmp_path.name) as caught, atomic_write(tmp_path / name):
        pass
    assert caught.value.filename == str(tmp_path / name)
