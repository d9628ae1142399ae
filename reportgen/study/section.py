"""What every table of the study file shares."""

from __future__ import annotations

from typing import Annotated, Any, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, FiniteFloat, ValidationInfo, field_validator

Value = bool | int | float | str


def as_list(value: Any) -> Any:
    """People write `missing = -1` as often as `missing = [-1]`."""
    return value if isinstance(value, list | tuple) else [value]


Values = Annotated[list[Value], BeforeValidator(as_list, json_schema_input_type=list[Value] | Value)]
Names = Annotated[list[str], BeforeValidator(as_list, json_schema_input_type=list[str] | str)]
Numbers = Annotated[list[FiniteFloat], BeforeValidator(as_list, json_schema_input_type=list[float] | float)]


def _takes_truth(annotation: Any) -> bool:
    return annotation is False or annotation in (bool, Any) or any(map(_takes_truth, get_args(annotation)))


class Section(BaseModel):
    """A table of the study file. Its attribute docstrings become the help that editors show."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, coerce_numbers_to_str=True, use_attribute_docstrings=True, defer_build=True
    )

    @field_validator("*", mode="before")
    @classmethod
    def _true_is_not_one(cls, value: Any, info: ValidationInfo) -> Any:
        """Read as 1, `min_cell = true` would switch the privacy gate off."""
        if isinstance(value, bool) and not _takes_truth(cls.model_fields[info.field_name or ""].annotation):
            raise ValueError("this is not a switch, so it cannot be true or false. Give a value, or remove the key")
        return value
