"""The study file, as pydantic models. Imports no numeric library, so that its errors come at once."""

from __future__ import annotations

from collections import Counter
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    ConfigDict,
    Field,
    FiniteFloat,
    PrivateAttr,
    model_validator,
)

from reportgen.study.dates import typed_date
from reportgen.study.formulas.ordered import check_formulas
from reportgen.study.models import EQUATION_KINDS, ModelSpec, Validation
from reportgen.study.paths import check_pattern
from reportgen.study.section import Names, Numbers, Section, Value, Values

ColumnOrFalse = Annotated[str | Literal[False] | None, Field(union_mode="left_to_right")]
Limit = Annotated[FiniteFloat | str | None, Field(union_mode="left_to_right")]
Absent = Literal["missing", "zero"]


class Keep(Section):
    """A filter on rows."""

    column: str
    """The column to filter on. A filter on an id is not published."""
    min: Limit = None
    """Keep rows at or above this number, or from this date."""
    max: Limit = None
    """Keep rows at or below this number, or up to the end of this date."""
    values: Values | None = Field(default=None, min_length=1)
    """Keep rows with one of these values."""

    @model_validator(mode="after")
    def _has_condition(self) -> Self:
        if self.min is None and self.max is None and self.values is None:
            raise ValueError("give min, max or values")
        return self


class Long(Section):
    """Sparse features in long form: one row per id and feature."""

    path: str
    """The table of pairs."""
    id: str
    """The column that matches data.id."""
    feature: str
    """The column that names the feature."""
    value: str | None = None
    """The column that holds the value. Without it, every listed pair is 1."""
    names: str | None = None
    """A file with one row per feature, for labels."""
    label: str | None = None
    """The column of that file that holds the label."""
    absent: Absent | None = None
    """What an absent pair is. Default: zero, but missing for a measurement that is never near 0."""


class Data(Section):
    """Where the table is, and how to read it."""

    path: str
    """The table, or a glob of tables with the same columns, relative to the study file. A {name} becomes a column."""
    dictionary: str | None = None
    """A data dictionary: REDCap's own, or a table with the columns name, label, unit and levels."""
    collapse: bool = False
    """Make one row for each id. A column with several values for one id must be summarised in [derive]."""
    series: str | None = None
    """The column of times, where rows are visits or the steps of a run. Implies collapse."""
    day_first: bool | None = None
    """Whether 01/02/2020 is 1 February, where a date could be read either way."""
    design: Literal["observational", "factorial"] = "observational"
    """Whether the rows are observed, as people are, or are the runs of a simulation."""
    id: ColumnOrFalse = None
    """The column that identifies a person or run. Never a feature, never published. Where it repeats, its rows share a
    fold and intervals are clustered. One that repeats is found by itself; false says that there is none."""
    cluster: str | None = None
    """A column whose rows belong together, such as a hospital. Intervals and folds respect it; privacy counts
    people."""
    weights: str | None = None
    """A column of sampling or propensity weights, each above 0. Estimates follow them, and counts of people do not."""
    order: ColumnOrFalse = None
    """The column of times along which rows follow each other. It is found by itself; false turns that off."""
    features: Names = Field(default=["*"], min_length=1)
    """Names or glob patterns of the features. By default, every other column."""
    exclude: Names = []
    """Names or glob patterns to leave out. An exact name wins over a pattern."""
    missing: Values = []
    """Values that mean missing, beside empty, NA, N/A, NaN and NULL."""
    columns: list[str] | None = None
    """Column names, for a file with no header."""
    header_row: int | None = Field(default=None, ge=1)
    """The line that holds the column names, counting from 1."""
    sheet: str | int | None = None
    """The Excel sheet, by name or counting from 1."""
    separator: str | None = Field(default=None, min_length=1, max_length=1)
    """The character between a text file's fields. It is found by itself."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark. It is found by itself."""
    encoding: str | None = None
    """The text encoding, where it is not UTF-8, such as "cp1252"."""
    keep: list[Keep] = []
    """Filters on rows, such as [{ column = "age", min = 18 }, { column = "ward", values = ["East"] }]."""
    long: Long | None = None
    """Sparse features in long form, from a second table."""

    @model_validator(mode="after")
    def _can_be_prepared(self) -> Self:
        check_pattern(self.path)
        if self.series and "collapse" in self.model_fields_set and not self.collapse:
            raise ValueError("series makes one row for each id, so collapse cannot be false; remove one")
        if self.series and self.series in (self.id, self.order):
            raise ValueError("series cannot also be the id or the order; name another column")
        for limit in (limit for keep in self.keep for limit in (keep.min, keep.max) if isinstance(limit, str)):
            try:
                typed_date(limit, self.day_first)
            except ValueError as error:
                raise ValueError(f"in keep, min and max are numbers or dates, and {error}") from None
        return self

    @model_validator(mode="after")
    def _one_grouping(self) -> Self:
        if self.cluster and self.order:
            raise ValueError("cluster and order exclude each other, since blocks of time are the clusters; keep one")
        if (self.cluster or self.order) and self.design == "factorial":
            raise ValueError("a factorial design groups its runs by their factors; remove cluster and order")
        if self.weights and self.design == "factorial":
            raise ValueError("the runs of a factorial design count equally; remove weights")
        if self.long and self.design == "factorial":
            raise ValueError("a factorial design needs one column for each factor; remove [data.long]")
        return self


class OutcomeSpec(Section):
    """An outcome to explain."""

    column: str
    """The outcome's column."""
    label: str | None = None
    """Its name on pages."""
    unit: str | None = None
    """Its unit; with `time`, that of the time."""
    event: Values | None = Field(default=None, min_length=1)
    """The value or values that count as the event. Needed unless they are 1/0, yes/no or true/false. Without it, a
    number with more than two values is continuous."""
    good: bool = False
    """The event is a good one, so pages say "chance", not "risk"."""
    type: str | None = Field(default=None, examples=["count", "ordinal", "classes"])
    """One of "count", "ordinal" and "classes". Yes/no, a number and a time to event need none."""
    time: str | None = None
    """The column of follow-up time, which makes this a time to event. For a count, the person-time."""
    competing: Values = []
    """Values of `column` for other events, which rule this one out."""
    censored: Values = []
    """Values of `column` for those whose follow-up ended with no event. Needed only if there are several."""
    horizon: FiniteFloat | None = Field(default=None, gt=0)
    """Risks are given at this time. Default: the last round time to which a quarter were followed."""
    levels: list[Value] | None = Field(default=None, min_length=2)
    """An ordinal scale's levels, from lowest to highest. Needed unless they are numbers."""

    @property
    def columns(self) -> list[str]:
        return [self.column] if self.time is None else [self.column, self.time]


class FeatureSpec(Section):
    """How to read and show one feature."""

    label: str | None = None
    """Its name on pages."""
    unit: str | None = None
    """Its unit, shown beside its values."""
    note: str | None = None
    """Markdown shown on this feature's page."""
    type: Literal["number", "category"] | None = None
    """How to read it. Giving a type also keeps a column that would be left out."""
    range: tuple[FiniteFloat, FiniteFloat] | None = None
    """[low, high]. It limits the risk curve, and nothing else."""
    cutoffs: Numbers = []
    """Compare people strictly above each of these values with the rest."""
    per: FiniteFloat | None = Field(default=None, gt=0)
    """Give its ratio or slope per this many units."""
    reference: Value | None = None
    """The level that the others are compared with. Default: 0, false or no, else the commonest."""
    missing: Values = []
    """Values that mean missing in this column. Writing [] keeps codes such as 999."""
    scale: Literal["linear", "log"] | None = None
    """The scale of its axis. By default a strongly skewed positive number gets a log axis."""
    levels: list[Value] | None = None
    """The order of the levels. These are never read as missing."""
    labels: dict[str, str] = {}
    """A label for each code, such as { 1 = "Male", 2 = "Female" }."""
    limits: Literal["half", "limit"] | None = None
    """How to read <5 and >100: "half" gives 2.5 and 100, and "limit" gives 5 and 100."""
    absent: Absent | None = None
    """In long form, what it is for someone who has no row of it."""

    @model_validator(mode="after")
    def _range_rises(self) -> Self:
        if self.range and self.range[0] >= self.range[1]:
            raise ValueError("range must be [low, high], with low below high")
        return self


_NO_OPTIONS = FeatureSpec.model_construct()


class RegressionSpec(Section):
    """A multivariable regression, shown beside each term's crude effect."""

    name: str = Field(default="Adjusted", min_length=1)
    """Its name on pages."""
    terms: Names = Field(min_length=1)
    """Its features, the exposure among them."""
    splines: Names = []
    """The numbers among the terms that may bend, as restricted cubic splines."""
    impute: int | None = Field(default=None, ge=2, le=1000)
    """Impute missing values this many times, such as 20, and show the result beside that of the complete rows."""
    outcome: str | None = None
    """Fit it for this outcome only."""

    @model_validator(mode="after")
    def _sound_terms(self) -> Self:
        if twice := [name for name, count in Counter(self.terms).items() if count > 1]:
            raise ValueError(f'terms lists "{twice[0]}" twice; remove one')
        if others := [name for name in self.splines if name not in self.terms]:
            raise ValueError(f'splines lists "{others[0]}", which is not in terms; add it there, or remove it')
        return self


class Methods(Section):
    """Which methods run. Any other key is a method's table of options."""

    model_config = ConfigDict(extra="allow")

    run: Names | None = Field(default=None, min_length=1)
    """Run these methods only."""
    skip: Names = []
    """Run all but these."""

    @property
    def options(self) -> dict[str, Any]:
        return self.model_extra or {}


class Privacy(Section):
    min_cell: int | None = Field(default=None, ge=1)
    """No number rests on fewer people than this. Default: 5, or 1 for a factorial design. 1 turns protection off."""
    round: bool = False
    """Round every count of people to the nearest `min_cell`, as secure research environments often require."""

    @model_validator(mode="after")
    def _has_a_step(self) -> Self:
        if self.round and self.min_cell == 1:
            raise ValueError("round = true rounds to the nearest min_cell, so min_cell cannot be 1; remove one")
        return self


class Case(Section):
    """An invented profile, published as typed. Other features take typical values."""

    name: str
    """Its name on the cases page."""
    values: dict[str, Value]
    """By feature, such as { age = 84 }. A number that was not measured is nan."""


class Site(Section):
    """How the report looks."""

    pages: Names = []
    """Markdown files that become pages in the menu."""
    logo: str | None = None
    """An image for the top of every page."""
    accent: str | None = Field(default=None, pattern=r"^#[0-9a-fA-F]{6}$")
    """The colour of links, such as "#7a1f5c". Charts keep their colour-blind-safe palette."""
    templates: str | None = None
    """A folder of Jinja templates that replace the stock ones of the same name."""
    feature_pages: int = Field(default=1000, ge=1)
    """Past this many features, pages and model curves go to the highest ranked."""


class Study(Section):
    """A reportgen study file."""

    title: str | None = None
    """The report's title."""
    summary: str | None = None
    """Markdown shown at the top of the overview."""
    narrative: Names = []
    """Markdown files shown at the end of the overview. A first `# Heading` names the section."""
    authors: Names = []
    """Names shown on the overview."""
    seed: int = Field(default=0, ge=0)
    """The seed for folds, samples and models."""
    exposure: str | None = None
    """The feature that the study asks about. The report opens on its answer."""
    subgroups: Names = []
    """Features within whose levels results are given too. A number is split at its cutoffs, else its median."""
    data: Data
    derive: dict[str, str] = {}
    """New columns, each made by a formula from the table's columns and those above it."""
    outcomes: list[OutcomeSpec] = Field(min_length=1)
    features: dict[str, FeatureSpec] = {}
    regressions: list[RegressionSpec] = []
    validation: Validation = Field(default_factory=Validation)
    models: list[ModelSpec] = []
    methods: Methods = Field(default_factory=Methods)
    privacy: Privacy = Field(default_factory=Privacy)
    cases: list[Case] = []
    site: Site = Field(default_factory=Site)

    _name: str = PrivateAttr(default="study")
    _source: str = PrivateAttr(default="The study")
    _folder: Path = PrivateAttr(default_factory=Path)

    @model_validator(mode="after")
    def _distinct_names(self) -> Self:
        named = {
            "outcomes": [outcome.column for outcome in self.outcomes],
            "models": [model.name for model in self.models],
            "cases": [case.name for case in self.cases],
            "regressions": [regression.name for regression in self.regressions],
        }
        for key, names in named.items():
            if twice := [name for name, count in Counter(names).items() if count > 1]:
                raise ValueError(f'two [[{key}]] are both "{twice[0]}"; rename or remove one')
        return self

    @model_validator(mode="after")
    def _sound_formulas(self) -> Self:
        check_formulas(self.derive, bool(self.data.series), self.factorial, self.data.day_first)
        return self

    @model_validator(mode="after")
    def _nothing_idle(self) -> Self:
        """A key that nothing else in the study can act on would be ignored without a word."""
        asked = {*self.methods.options, *(self.methods.run or ())}
        if not self.factorial and (idle := sorted(asked & {"regions", "trajectories"})):
            raise ValueError(f'the method {idle[0]} is for simulations; remove it, or set data.design = "factorial"')
        if "trajectories" in self.methods.options and not (self.data.series and self.min_cell == 1):
            raise ValueError(
                "trajectories need data.series, and show single runs, which privacy.min_cell and privacy.round forbid; "
                "remove methods.trajectories"
            )
        if self.validation.bootstrap and not any(model.kind in EQUATION_KINDS for model in self.models):
            raise ValueError(
                "validation.bootstrap corrects only models that are equations; remove it, or add [[models]] with a "
                f"kind among {', '.join(EQUATION_KINDS)}"
            )
        return self

    @model_validator(mode="after")
    def _one_class_to_a_column(self) -> Self:
        classes = [outcome.column for outcome in self.outcomes if outcome.type == "classes"]
        for model in self.models:
            if classes and model.column and model.outcome is None:
                raise ValueError(
                    f'the {model.source} "{model.column}" cannot rise with all the classes of "{classes[0]}"; give '
                    f'that model the one that it predicts, as in outcome = "{classes[0]}: NAME"'
                )
        return self

    @model_validator(mode="after")
    def _sound_question(self) -> Self:
        if self.factorial and (self.exposure or self.regressions or self.subgroups):
            raise ValueError(
                "a factorial design shows every factor's effect; remove exposure, subgroups and regressions"
            )
        if self.factorial and any(model.column for model in self.models):
            raise ValueError("a factorial design has no score or risk to compare with; remove that model")
        if self.exposure in self.subgroups:
            raise ValueError(f'"{self.exposure}" is the exposure, so it cannot be in subgroups too; remove it there')
        for regression in self.regressions:
            if self.exposure and self.exposure not in regression.terms:
                raise ValueError(
                    f'the exposure "{self.exposure}" is not among the terms of the regression "{regression.name}"; '
                    "add it there, or correct its spelling"
                )
        return self

    def feature(self, name: str) -> FeatureSpec:
        """What the study says of a column, which may be nothing."""
        return self.features.get(name, _NO_OPTIONS)

    def missing_in(self, name: str) -> list[Value]:
        """The values that the study reads as missing in this column."""
        return [*self.data.missing, *self.feature(name).missing]

    def with_data(self, **keys: Any) -> Self:
        """This study, with some keys of [data] changed."""
        return self.model_copy(update={"data": self.data.model_copy(update=keys)})

    def located(self, name: str, folder: Path, source: str = "The study") -> Self:
        """This study, with the name and folder that come from where its file is."""
        study = self.model_copy()
        study._name, study._folder, study._source = name, folder, source
        return study

    @property
    def name(self) -> str:
        return self._name

    @property
    def source(self) -> str:
        """What messages call this study."""
        return self._source

    @property
    def folder(self) -> Path:
        """Paths in the study are relative to this folder."""
        return self._folder

    @property
    def factorial(self) -> bool:
        return self.data.design == "factorial"

    @property
    def collapses(self) -> bool:
        return self.data.collapse or bool(self.data.series)

    @property
    def outcome_columns(self) -> set[str]:
        """With those that hold their times."""
        return {name for outcome in self.outcomes for name in outcome.columns}

    @property
    def reserved_columns(self) -> set[str]:
        """The columns that the study gives a role other than that of a feature."""
        named = (self.data.id, self.data.cluster, self.data.weights, self.validation.column)
        return {name for name in named if name} | self.outcome_columns

    @property
    def asked_about(self) -> list[str]:
        """The exposure, the regressions' terms and the subgroups."""
        terms = (name for regression in self.regressions for name in regression.terms)
        return list(dict.fromkeys(filter(None, (self.exposure, *terms, *self.subgroups))))

    @property
    def stated_features(self) -> set[str]:
        """The columns that the study says are features, however much they look like something else."""
        typed = (name for name, spec in self.features.items() if spec.type or spec.levels)
        return {*self.data.features, *typed, *self.asked_about, *self.derive}

    @property
    def min_cell(self) -> int:
        return self.privacy.min_cell or (1 if self.factorial and not self.privacy.round else 5)

    @property
    def model_specs(self) -> list[ModelSpec]:
        """The models named in the study, or the design's default."""
        return self.models or [ModelSpec(kind="random_forest" if self.factorial else "auto")]
