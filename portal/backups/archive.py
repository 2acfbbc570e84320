"""What writing a backup and reading one must agree on."""

import base64
from collections.abc import Callable, Iterable
from datetime import datetime
from typing import Any, Literal

import pydantic
from django.db import models
from django.db.migrations.loader import MigrationLoader

MANIFEST = "manifest.json"
# These describe processes and browsers of the moment, none of which goes on after a restore.
LEFT_OUT = {"core.lease", "core.process", "sessions.session"}
# Few, because a row can hold a whole configuration.
ROWS_AT_ONCE = 200

Field = models.Field[Any, Any]


class Table(pydantic.BaseModel):
    columns: list[str]
    rows: int


class Manifest(pydantic.BaseModel):
    format: Literal[1] = 1
    version: str
    taken_at: datetime
    migrations: list[tuple[str, str]]
    key_set: int = pydantic.Field(ge=1)
    key_fingerprint: str
    audit_head: str
    tables: dict[str, Table]
    # By the name of the table in the database.
    last_ids: dict[str, int] = {}


def member(label: str) -> str:
    return f"tables/{label}.jsonl"


def models_at(
    loader: MigrationLoader, migrations: Iterable[tuple[str, str]]
) -> dict[str, type[models.Model]]:
    """The models that have tables once these migrations are applied, which need not be today's."""
    nodes = [node for node in migrations if node in loader.graph.nodes]
    every = loader.graph.make_state(nodes).apps.get_models(include_auto_created=True)
    return {
        model._meta.label_lower: model for model in every if model._meta.managed and not model._meta.proxy
    }


def columns(model: type[models.Model]) -> list[Field]:
    return [field for field in model._meta.local_concrete_fields if not field.generated]


def to_json(value: Any) -> str:
    """For the values that JSON has no form for."""
    return base64.b64encode(value).decode() if isinstance(value, bytes | memoryview) else str(value)


def from_json(field: Field) -> Callable[[Any], Any]:
    return base64.b64decode if isinstance(field, models.BinaryField) else field.to_python
