import os
import subprocess
import sys
from pathlib import Path

import pytest

import lowdim

# In descending order: a CPU that supports a level also supports the later ones.
X86_LEVELS = ["avx512_vnni", "avx512", "avx2", "sse2"]


@pytest.mark.parametrize("level", ["avx512", "avx2", pytest.param("sse2", marks=pytest.mark.slow)])
def test_kernel_tests_pass_on_lower_simd_levels(run_python, level):
    highest_level = lowdim.simd_level()
    if highest_level not in X86_LEVELS[: X86_LEVELS.index(level)]:
        pytest.skip(f"{level} is not below {highest_level}")
    script = "import lowdim; print(lowdim.simd_level())"
    assert run_python(script, LOWDIM_SIMD=level.upper()).stdout == f"{level}\n"
    files = sorted((Path(__file__).parents[1] / "kernels").glob("test_*.py"))
    # With no file named, pytest would run the whole suite.
    assert files
    # A whole fit on the 3-D grid takes minutes with SSE2. Its forces are tested at each level.
    selection = ["-k", "not reference_kl_divergence[fft-3]"]
    process = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-n0", "-p", "no:cacheprovider", *selection, *files],
        env=os.environ | {"LOWDIM_SIMD": level},
        capture_output=True,
        text=True,
    )
    assert process.returncode == 0, process.stdout


def test_unknown_simd_level_is_rejected(run_python):
    script = """
        import lowdim, pytest
        with pytest.raises(ValueError, match="LOWDIM_SIMD must be one of .* got avx9"):
            lowdim.NearestNeighbors().fit([[1.0]] * 99)
    """
    run_python(script, LOWDIM_SIMD="avx9")


def test_extension_module_keeps_symbols_for_profiling():
    from lowdim import _core

    # The name of a hot function that is not exported.
    assert b"accumulate_stage" in Path(_core.__file__).read_bytes()
