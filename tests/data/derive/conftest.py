import pytest

from reportgen.data.derive.dictionary import Dictionary
from reportgen.data.derive.preparing import prepare
from reportgen.data.readers.typed import read_frame
from reportgen.study.file import validated
from reportgen.study.settings import Study


@pytest.fixture(scope="session")
def derived():
    """The derived columns of a DataFrame, before any is judged, with the text of the notices."""

    def derived(frame, formulas, specs=None, **data):
        settings = {"data": {"path": "t", **data}, "derive": formulas, "outcomes": [{"column": "y"}]}
        study = validated(Study, settings | {"features": specs or {}}, "study")
        table = prepare(study, read_frame(frame), Dictionary()).table
        columns = {name: cells.values.to_pylist() for name, cells in table.columns.items()}
        return columns, " ".join(notice.text for notice in table.notices)

    return derived
