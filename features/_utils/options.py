"""The base of every group of settings."""

from typing import Any

from pydantic import BaseModel, ConfigDict, model_validator

from ..errors import suggest


class Options(BaseModel):
    """Immutable settings that refuse an unknown key and suggest the nearest one."""

    model_config = ConfigDict(frozen=True, arbitrary_types_allowed=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(f"unknown key {key!r}. {suggest(key, cls.model_fields)}")
        return given
