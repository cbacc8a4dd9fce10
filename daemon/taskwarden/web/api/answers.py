"""What routes take and give. Answers are msgspec structs, which FastAPI can neither write nor describe."""

from typing import Annotated, Any

import msgspec
from fastapi import FastAPI, Response
from fastapi.openapi.utils import get_openapi
from msgspec import Struct
from pydantic import BaseModel, ConfigDict, StringConstraints

Text = Annotated[str, StringConstraints(max_length=255, pattern=r"^[^\x00-\x1f]*$")]
Id = Annotated[str, StringConstraints(min_length=1, max_length=255, pattern=r"^[^\x00-\x1f]*$")]

_KINDS: list[Any] = []
_MARK = "x-answer"


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True, use_attribute_docstrings=True)


class Problem(Struct, frozen=True):
    detail: str


def answer(value: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(value), status, media_type="application/json")


def gives(kind: object) -> dict[str, Any]:
    """For a route's `openapi_extra`."""
    _KINDS.append(kind)
    return {_MARK: len(_KINDS) - 1}


def describe_answers(app: FastAPI) -> None:
    def described() -> dict[str, Any]:
        document = get_openapi(title=app.title, version=app.version, routes=app.routes)
        (*schemas, problem), parts = msgspec.json.schema_components(
            [*_KINDS, Problem],
            schema_hook=lambda _: {"description": "Any value"},
            ref_template="#/components/schemas/{name}",
        )
        for operation in (operation for path in document["paths"].values() for operation in path.values()):
            responses = operation["responses"]
            responses.pop("422", None)
            responses["default"] = {"description": "A refusal", "content": {"application/json": {"schema": problem}}}
            if _MARK in operation:
                responses["200"]["content"] = {"application/json": {"schema": schemas[operation.pop(_MARK)]}}
        components = document["components"]
        components["schemas"] |= parts
        components["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        return document | {"security": [{"token": []}]}

    app.openapi = described  # type: ignore[method-assign]
