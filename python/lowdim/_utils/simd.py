"""The public name of the core's SIMD level, with a signature that `inspect` can read."""

from lowdim import _core


def simd_level() -> str:
    """Return the name of the SIMD instruction set in use.

    It is the best one that the CPU supports, unless the environment variable `LOWDIM_SIMD`, which
    is read once, names a lower one.

    Returns
    -------
    str
        "avx512_vnni", "avx512", "avx2" or "sse2" on x86-64. Otherwise "baseline", which is NEON on
        aarch64.

    Raises
    ------
    ValueError
        If the CPU does not support the value of `LOWDIM_SIMD`.

    Examples
    --------
    >>> import lowdim
    >>> lowdim.simd_level() in ("avx512_vnni", "avx512", "avx2", "sse2", "baseline")
    True
    """
    return _core.simd_level()
