"""A twin that is held in Python, and the seeds from which its episodes start."""

import json
import os
import tomllib
from collections.abc import Mapping
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

import msgspec
from msgspec.structs import replace

from truetwin.environment.data.changes import ChangeFinder
from truetwin.environment.data.seeds import seeded
from truetwin.environment.data.shapes import Shapes, plain_json, shapes_of
from truetwin.environment.learned import LearnedEnvironment
from truetwin.episodes.episode import Episode, Seed
from truetwin.episodes.service import Service
from truetwin.episodes.tools import ToolDescription, tools_of
from truetwin.errors import InputError, error_place
from truetwin.files import StrPath, decoded_text, reading
from truetwin.messages.episodes import SEED_VERSION, SeedDocument
from truetwin.messages.options import Options
from truetwin.values.clocks import SECOND
from truetwin.values.names import nearest_name

GivenSeed: TypeAlias = Seed | Mapping[str, Any] | StrPath | None


class Twin:
    """It never changes, so threads may share it, and it can be pickled."""

    def __init__(self, service: Service, options: Options) -> None:
        self.service, self.options = service, options
        self._unseeded = Seed(SeedDocument(), service.environment)

    def __repr__(self) -> str:
        return f"<twin of {self.name}: {len(self.service.tools)} tools>"

    @property
    def name(self) -> str:
        return self.service.name

    @cached_property
    def tools(self) -> tuple[ToolDescription, ...]:
        return tools_of(self.service)

    def episode(
        self, seed: GivenSeed = None, *, start: datetime | str | None = None, random_seed: int | str | None = None
    ) -> Episode:
        """`start` sets the clock, and `random_seed` the ids and tokens that are made. Each replaces the seed's own."""
        prepared = self.seed(seed, start=start)
        return Episode(self, prepared, prepared.document.random_seed if random_seed is None else random_seed)

    def seed(self, given: GivenSeed, *, start: datetime | str | None = None) -> Seed:
        """Checks a seed, from a mapping or a JSON or TOML file, and builds its data once for any number of episodes."""
        given = self._unseeded if given is None else given
        if isinstance(given, Seed) and given.is_of(self.service.environment) and start is None:
            return given
        is_file = isinstance(given, (str, os.PathLike))
        content = read_document(given) if isinstance(given, (str, os.PathLike)) else given
        with error_place(given if is_file else "the seed"):
            document = content.document if isinstance(content, Seed) else _checked(content)
            return self._built(document if start is None else replace(document, start=plain_json(start)))

    def _built(self, document: SeedDocument) -> Seed:
        learned = self.learned
        model = learned.model if document.start is None else replace(learned.model, start=_instant(document.start))
        if document.base == "empty" or document.remove or document.add or document.change:
            model = seeded(model, self.shapes, document)
        return Seed(document, learned.with_model(model), learned)

    @property
    def learned(self) -> LearnedEnvironment:
        if self.service.learned is None:
            raise InputError("only a learned twin has data to seed or to read, and this one has none.")
        return self.service.learned

    @cached_property
    def shapes(self) -> Shapes:
        return shapes_of(self.learned.model)

    @cached_property
    def change_finder(self) -> ChangeFinder:
        return ChangeFinder(self.learned.model, self.shapes)


def read_document(path: StrPath) -> Any:
    """TOML if its name says so, and otherwise JSON."""
    is_toml = Path(path).suffix.lower() == ".toml"
    with reading(path) as file:
        data = file.read()
    try:
        return tomllib.loads(decoded_text(data)) if is_toml else json.loads(data)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: is not valid {'TOML' if is_toml else 'JSON'}: {error}.") from None


def _checked(given: Any) -> SeedDocument:
    content, members = plain_json(given), SeedDocument.__struct_fields__
    if type(content) is not dict:
        raise InputError(f"must be an object, with any of {', '.join(members)}.")
    if type(content.get("version")) is int and content["version"] > SEED_VERSION:
        raise InputError(f"is for a newer truetwin (version {content['version']}). Upgrade truetwin.")
    for name in content.keys() - members:
        advice = " Entities go under add, change or remove." if type(content[name]) is list else ""
        raise InputError(f"there is no member {name!r}.{advice or nearest_name(name, members)}")
    try:
        return msgspec.convert(content, SeedDocument)
    except msgspec.ValidationError as error:
        raise InputError(f"{str(error).replace('`$.', '`')}.") from None


def _instant(start: Any) -> int:
    """A time without a zone is in UTC."""
    try:
        moment = datetime.fromisoformat(start)
    except (TypeError, ValueError):
        raise InputError(f"the start {start!r} is no time. Write it as 2030-01-31T09:00:00Z.") from None
    return int(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()) * SECOND
