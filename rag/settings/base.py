"""What every table of settings is made of, and how a TOML file is checked against one."""

import difflib
import tomllib
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, StringConstraints, ValidationError, ValidationInfo

from rag.errors import DocentError
from rag.text import read_text

CollectionName = Annotated[str, StringConstraints(pattern=r"^[\w-]+$")]
Model = TypeVar("Model", bound=BaseModel)


def beside_config(path: Path, info: ValidationInfo) -> Path:
    root: Path = info.context["root"] if info.context else Path()
    return root / path.expanduser()


def _web_address(url: str) -> str:
    if not url.startswith(("http://", "https://", "ws://", "wss://")):
        raise ValueError("must be a full address, such as https://example.org")
    return url.rstrip("/")


ConfigPath = Annotated[Path, AfterValidator(beside_config)]
Url = Annotated[str, AfterValidator(_web_address)]


class SettingsModel(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        remedy = "Put text in straight quotes, and use / in paths."
        if "'\\n'" in str(error):
            remedy = 'Close the quote on that line, or put text of several lines in triple quotes: """like this""".'
        raise DocentError(f"{path} is not valid TOML: {error}. {remedy}") from error


def validated(model: type[Model], data: dict[str, Any], path: Path) -> Model:
    """`data`, read from `path`, as a `model`; or one line on the first thing that is wrong with it."""
    try:
        return model.model_validate(data, context={"root": path.absolute().parent})
    except ValidationError as error:
        problem = error.errors()[0]
        key = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in problem["loc"]).lstrip(".")
        if problem["type"] == "extra_forbidden":
            close = difflib.get_close_matches(str(problem["loc"][-1]).lower(), _keys(model, problem["loc"][0]), n=1)
            remedy = f"Did you mean {close[0]}, or is it under the wrong [heading]?" if close else "Remove it."
            if str(problem["loc"][-1]).lower().endswith(("token", "key")):
                remedy = "Secrets go in .env beside it, as DISCORD_TOKEN, TELEGRAM_TOKEN or your provider's key."
            raise DocentError(f"{path}: there is no setting {key}. {remedy}") from error
        if problem["type"] == "tuple_type" and isinstance(problem["input"], dict):
            if problem["loc"][-1] not in _keys(model, ""):  # It is a name of the user's, which TOML split at a dot.
                name = ".".join(map(str, (problem["loc"][-1], *list(problem["input"])[:1])))
                raise DocentError(f'{path}: put a name with a dot in it in quotes, as "{name}".') from error
            raise DocentError(f"{path}: write [[{key}]], with double brackets, above each entry.") from error
        reason = problem["msg"].removeprefix("Value error, ").replace("a valid tuple", "a list in [brackets]")
        raise DocentError(f"{path}: {key}: {reason}." if key else f"{path}: {reason}.") from error


def _keys(model: type[BaseModel], table: str | int) -> set[str]:
    """Those of that table if it is one, else all."""
    inner = getattr(model.model_fields.get(str(table)), "annotation", None)
    if isinstance(inner, type) and issubclass(inner, BaseModel):
        return set(inner.model_fields)
    schema = model.model_json_schema()
    return {key for part in (schema, *schema.get("$defs", {}).values()) for key in part.get("properties", ())}
