"""What would the model predict if these columns changed? Answered fast for trees and linear models, and for any."""

import os
import sys
from pathlib import Path


def first_run() -> bool:
    """Whether the tree kernels have yet to be compiled, which takes some seconds. Imports no numeric library."""
    from platformdirs import user_cache_dir

    source = Path(__file__).with_name("kernels.py")
    index = f"kernels.find_leaves-*.py{sys.version_info.major}{sys.version_info.minor}*.nbi"
    # numba keeps its cache where it is told to, else beside the source, else in the user's cache folder.
    if told := os.environ.get("NUMBA_CACHE_DIR"):
        found = Path(told).glob(f"engine_*/{index}")
    elif os.access(source.parent, os.W_OK):
        found = source.parent.glob(f"__pycache__/{index}")
    else:
        found = Path(user_cache_dir("numba", appauthor=False)).glob(f"engine_*/{index}")
    return not any(path.stat().st_mtime >= source.stat().st_mtime for path in found)
