"""XGBoost's and LightGBM's own files. They hold trees and no code, so they need no trust."""

from __future__ import annotations

import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from reportgen.errors import InputError

TITLES = {"xgboost": "XGBoost", "lightgbm": "LightGBM"}
SAVE_AGAIN = "Save it again with the library's own save_model."
TRIAL_SECONDS = 120


def library_of_file(head: bytes) -> str | None:
    """From a file's first bytes."""
    if head.startswith(b"{") and b"learner" in head:  # as JSON, or in its binary form
        return "xgboost"
    return "lightgbm" if re.match(rb"tree\r?\n", head) else None


def load_booster(path: Path, library: str) -> Any:
    title = TITLES[library]
    if find_spec(library) is None:
        raise InputError(f'needs {title}, which is not installed. Run: pip install "reportgen[{library}]"')
    # Both libraries end the whole process on some damaged trees, so another process tries the file first.
    trial = f"import sys; from {__name__} import try_out; try_out(*sys.argv[1:])"
    try:
        command = [sys.executable, "-P", "-c", trial, str(path), library]
        sound = subprocess.run(command, capture_output=True, timeout=TRIAL_SECONDS, check=False).returncode == 0
    except subprocess.TimeoutExpired:
        sound = False
    if not sound:
        raise InputError(
            f"is damaged, cut short or from a newer version: the {title} installed here cannot read it. {SAVE_AGAIN}"
        )
    return _read(path, library)


def try_out(path: str, library: str) -> None:
    booster = _read(Path(path), library)
    width = booster.num_features() if library == "xgboost" else booster.num_feature()
    rows = np.repeat([[np.nan], [-1e30], [0.0], [1e30]], width, axis=1)
    if library == "xgboost":
        booster.inplace_predict(rows, validate_features=False)
    else:
        booster.dump_model()
        booster.predict(rows)


def _read(path: Path, library: str) -> Any:
    content = path.read_bytes().removeprefix(b"\xef\xbb\xbf")
    if library == "xgboost":
        import xgboost

        booster = xgboost.Booster(model_file=bytearray(content))
        # After early stopping its file keeps the later trees too, which the saved estimator did not use.
        best = booster.attr("best_iteration")
        return booster if best is None else booster[: int(best) + 1]
    import lightgbm

    text = content.decode().replace("\r\n", "\n")
    if "end of trees" not in text or ("pandas_categorical:" not in text and "end of parameters" not in text):
        raise ValueError("cut short")  # LightGBM would read the trees that are left
    return lightgbm.Booster(model_str=text)
