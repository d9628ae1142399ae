"""Print a pip constraint for the lowest declared version of each dependency, with the extras that users install."""

import re
import tomllib
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8"))["project"]
extras = [project["optional-dependencies"][name] for name in ("xgboost", "lightgbm", "dask")]
for requirements in (project["dependencies"], *extras):
    for requirement in requirements:
        assert ">=" in requirement, f"{requirement} declares no lowest version"
        print(re.sub(r"\[.*\]", "", requirement).replace(">=", "=="))
