from reportgen.pipeline.authored import published_study
from reportgen.study.settings import Study
from tests.synthetic import dataset


def test_no_folder_of_the_author_s_is_published():
    study = Study(
        data={"path": "/private/table.csv", "dictionary": "/private/codes.csv"},
        outcomes=[{"column": "y"}],
        models=[{"file": "/private/ours.skops"}, {"release": "/private/theirs.zip"}],
    )
    published = published_study(study, dataset({"a": [0.0, 1.0]}, [0, 1]))
    assert published["models"][1]["release"] == "theirs.zip"
    assert "private" not in str(published)
