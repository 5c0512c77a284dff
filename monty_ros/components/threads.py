"""Our arrays are small: more threads only spin, and take CPU from the rest of a robot."""

import os

THREADS = (
    *("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"),
    *("VECLIB_MAXIMUM_THREADS", "OPENCV_FOR_THREADS_NUM"),
)


def limit_threads() -> None:
    """Call it before NumPy is imported."""
    threads = os.environ.get("OMP_NUM_THREADS", "1")  # BLAS would follow the user's, so we do
    for name in THREADS:
        os.environ.setdefault(name, threads)
