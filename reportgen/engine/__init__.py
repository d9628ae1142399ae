"""What would the model predict if these columns changed? Answered fast for trees and linear models, and for any."""

import hashlib
import os
import sys
from pathlib import Path


def first_run() -> bool:
    """Whether the tree kernels have yet to be compiled, which takes some seconds. Imports no numeric library."""
    from platformdirs import user_cache_dir

    source = Path(__file__).with_name("kernels.py")
    index = f"kernels.find_leaves-*.py{sys.version_info.major}{sys.version_info.minor}*.nbi"
    # numba keeps its cache where it is told to, else beside the source, else in the user's cache folder.
    own_folder = f"engine_{hashlib.sha1(str(source.parent).encode()).hexdigest()}"
    if told := os.environ.get("NUMBA_CACHE_DIR"):
        folders = [Path(told, own_folder)]
    else:
        folders = [source.with_name("__pycache__"), Path(user_cache_dir("numba", appauthor=False), own_folder)]
    found = (path for folder in folders for path in folder.glob(index))
    return not any(path.stat().st_mtime >= source.stat().st_mtime for path in found)
