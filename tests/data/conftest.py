import numpy as np
import pytest

from reportgen.data import read_dataset
from reportgen.errors import InputError
from reportgen.study.settings import Study


@pytest.fixture
def read(tmp_path):
    """Read text, bytes, a DataFrame or (with None) files that are already there. The outcome is y."""

    def read(content, name="t.csv", data=None, outcome=None, **settings):
        frame = content if hasattr(content, "columns") else None
        if isinstance(content, str | bytes):
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        settings = {"outcomes": [{"column": "y", **(outcome or {})}], **settings}
        study = Study(data={"path": name, **(data or {})}, **settings)
        return read_dataset(study.located("study", tmp_path), frame)

    return read


@pytest.fixture
def refusal(read):
    def refusal(*args, **settings):
        with pytest.raises(InputError) as caught:
            read(*args, **settings)
        return str(caught.value)

    return refusal


@pytest.fixture
def decoded():
    """Features and outcomes as plain lists, with None for missing."""

    def decoded(dataset):
        found = {o.name: [None if np.isnan(v) else v for v in o.values.tolist()] for o in dataset.outcomes}
        for j, f in enumerate(dataset.features):
            values = dataset.column(j).tolist()
            found[f.name] = [None if np.isnan(v) else v if f.numeric else f.levels[int(v)] for v in values]
        return found

    return decoded


@pytest.fixture
def column_csv():
    """A table with the given cells as x, beside an outcome and another feature."""

    def column_csv(cells, name="x", separator=","):
        rows = [(name, "y", "other")] + [(cell, i % 2, i % 7) for i, cell in enumerate(cells)]
        return "".join(separator.join(map(str, row)) + "\n" for row in rows)

    return column_csv
