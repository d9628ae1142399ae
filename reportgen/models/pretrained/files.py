"""Opening a model's file."""

from __future__ import annotations

import zipfile
from pathlib import Path
from typing import Any

from reportgen.errors import InputError
from reportgen.models.pretrained.skops_file import load_skops
from reportgen.study.settings import ModelSpec


def load_model(spec: ModelSpec, folder: Path, trust_pickle: bool) -> Any:
    """The estimator in `spec.file`. Its content decides how it is read, whatever its name."""
    path, name = folder / str(spec.file), f'Model "{spec.name}"'
    if not path.is_file():
        raise InputError(f'{name}: there is no file "{spec.file}". Its path is relative to the study file.')
    is_skops = zipfile.is_zipfile(path)
    if not is_skops and not trust_pickle:
        raise InputError(
            f'{name}: "{spec.file}" is not a skops file. A pickle or joblib file can run any code when it is opened. '
            "Save the model with skops.io.dump, or pass --trust-pickle if you trust where the file came from."
        )
    try:
        if is_skops:
            return load_skops(path, trust_all=trust_pickle)
        import joblib

        return joblib.load(path)
    except InputError as error:
        raise InputError(f'{name}: "{spec.file}" {error}') from error
    except Exception as error:  # a damaged file can fail in any way
        raise InputError(
            f'{name}: "{spec.file}" cannot be read ({type(error).__name__}: {error}). '
            "Save it again, with the library versions that are installed here."
        ) from error
