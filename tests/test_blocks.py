import subprocess
import sys
import threading

import joblib
import pytest

from subspan import blocks


@pytest.mark.parametrize("cores", [1, 2])
def test_no_more_threads_run_than_a_container_has_cores(monkeypatch, cores):
    monkeypatch.setattr(joblib, "cpu_count", lambda: cores)
    monkeypatch.setattr(blocks, "usable_threads", blocks.usable_threads.__wrapped__)

    def work(_):
        return threading.get_ident(), blocks._blas_threads()

    with blocks._blas().limit(limits=4):
        threads, blas = zip(*blocks.map_blocks(work, range(50)), strict=True)
        with blocks.within_cores():
            assert blocks._blas_threads() <= cores
    assert len(set(threads)) <= cores
    assert set(blas) == {1}


def test_taking_input_loads_no_library_that_only_text_or_images_need():
    code = "import sys, subspan.features; print(*{'sklearn', 'skimage', 'torch', 'dask'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
