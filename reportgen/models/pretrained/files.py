"""Opening a model's file."""

from __future__ import annotations

import re
import zipfile
from pathlib import Path
from typing import Any

from reportgen.errors import InputError
from reportgen.models.pretrained.booster_file import library_of_file, load_booster
from reportgen.models.pretrained.skops_file import load_skops
from reportgen.study.models import ModelSpec

PICKLE = re.compile(rb"\x80|c[\w.]+\n|\(|ZF|\x78[\x01\x5e\x9c\xda]|\x1f\x8b|BZh|\xfd7zXZ|\x5d\x00|\x04\x22\x4d\x18")
"""How a pickle begins, plain or in one of joblib's compressions."""


def load_model(spec: ModelSpec, folder: Path, trust_pickle: bool) -> Any:
    """The estimator in `spec.file`. Its content decides how it is read, whatever its name."""
    path, name = folder / str(spec.file), f'Model "{spec.name}"'
    if not path.is_file():
        raise InputError(f'{name}: there is no file "{spec.file}". Its path is relative to the study file.')
    with path.open("rb") as file:
        head = file.read(200).removeprefix(b"\xef\xbb\xbf").lstrip()
    library = library_of_file(head)
    is_skops = not library and zipfile.is_zipfile(path)
    try:
        if library:
            return load_booster(path, library)
        if is_skops:
            return load_skops(path, trust_all=trust_pickle)
        _check_is_pickle(head, trust_pickle)
        import joblib

        return joblib.load(path)
    except InputError as error:
        raise InputError(f'{name}: "{spec.file}" {error}') from error
    except Exception as error:  # a damaged file can fail in any way
        raise InputError(
            f'{name}: "{spec.file}" cannot be read ({type(error).__name__}: {error}). '
            "Save it again, with the library versions that are installed here."
        ) from error


def _check_is_pickle(head: bytes, trust_pickle: bool) -> None:
    if head.startswith(b"PK"):
        raise InputError("is a damaged skops file, perhaps cut short. Copy it again, or save it with skops.io.dump.")
    if not PICKLE.match(head):
        raise InputError(
            f"cannot be read: it {'holds no model' if head else 'is empty'}. Save the model with skops.io.dump, or "
            "with XGBoost's or LightGBM's own save_model; what their dump_model writes cannot be loaded again."
        )
    if not trust_pickle:
        raise InputError(
            "is not a skops file. A pickle or joblib file can run any code when it is opened. "
            "Save the model with skops.io.dump, or pass --trust-pickle if you trust where the file came from."
        )
