import os
import subprocess
import sys

SCRIPT = """
import sys
from reportgen.engine import first_run
print(first_run(), "numpy" in sys.modules)
import numpy as np
from reportgen.engine import flat, kernels
nodes = np.zeros(1, flat.NODE)
arrays = np.zeros(1, "u1"), np.array([0, 1], "u4"), np.zeros(1), np.zeros((1, 1)), np.zeros((1, 1), "u4"), np.zeros(1)
kernels.find_leaves(nodes, *arrays)
print(first_run())
"""


def test_first_run_ends_once_the_kernels_are_in_the_cache(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", SCRIPT], env=environment, capture_output=True, text=True, check=True)
    assert done.stdout.split() == ["True", "False", "False"]
