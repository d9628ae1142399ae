"""Which methods a study asks for, and with which options."""

from __future__ import annotations

from typing import Any

from reportgen.errors import InputError, suggest
from reportgen.methods import ASKED_BY_MODELS, REGISTRY, STATED, method
from reportgen.study.file import validated
from reportgen.study.section import Section
from reportgen.study.settings import Study


def check_methods(study: Study) -> None:
    """Names first, since those need no method's module to be loaded."""
    named = {"run": study.methods.run or [], "skip": study.methods.skip, "": study.methods.options}
    for key, names in named.items():
        for name in names:
            if name not in REGISTRY:
                where = (
                    f'methods.{key} names "{name}", which is not a method' if key else f'unknown key "methods.{name}"'
                )
                known = REGISTRY if key else [*REGISTRY, "run", "skip"]
                raise InputError(f"{study.source}: {where}. {suggest(name, known)}")
    for name in study.methods.options:
        options_of(study, name)


def options_of(study: Study, name: str) -> Section:
    from reportgen.results.tables import EFFECTS

    given = study.methods.options
    if name in EFFECTS and name not in given:  # one list of adjusters serves every kind of outcome
        others = (given[other] for other in EFFECTS if isinstance(given.get(other), dict))
        given = {name: next(({"adjust": options["adjust"]} for options in others if "adjust" in options), {})}
    chosen = method(name)
    options = validated(chosen.options, given.get(name, {}), study.source, ("methods", name))
    return (chosen.stated and chosen.stated(study)) or options


def selected(study: Study) -> list[str]:
    """In the registry's order."""
    methods = study.methods

    def wanted(name: str) -> bool:
        if name in STATED:
            stated = (study.exposure or study.regressions) and method(name).stated
            return bool(stated and stated(study))
        if name in ASKED_BY_MODELS:
            return any(getattr(spec, ASKED_BY_MODELS[name]) for spec in study.models)
        if methods.run is not None:
            return name in methods.run
        return name in methods.options or method(name).by_default

    return [name for name in REGISTRY if name not in methods.skip and wanted(name)]


def study_schema() -> dict[str, Any]:
    """The study file's JSON Schema, with each method's options."""
    schema = Study.model_json_schema()
    methods = schema["$defs"]["Methods"]
    methods["additionalProperties"] = False
    for key in ("run", "skip"):
        methods["properties"][key] = {"type": "array", "items": {"enum": list(REGISTRY)}} | {
            "description": methods["properties"][key]["description"]
        }
    for name in REGISTRY:
        options = method(name).options.model_json_schema()
        schema["$defs"] |= options.pop("$defs", {})
        methods["properties"][name] = options | {"title": name, "description": method(name).title}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}
