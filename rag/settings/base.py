"""What every table of settings is made of."""

from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, StringConstraints, ValidationInfo


def _beside_config(path: Path, info: ValidationInfo) -> Path:
    root: Path = info.context["root"] if info.context else Path()
    return root / path.expanduser()


def _web_address(url: str) -> str:
    if not url.startswith(("http://", "https://", "ws://", "wss://")):
        raise ValueError("must be a full address, such as https://example.org")
    return url.rstrip("/")


ConfigPath = Annotated[Path, AfterValidator(_beside_config)]
CollectionName = Annotated[str, StringConstraints(pattern=r"^[\w-]+$")]
Url = Annotated[str, AfterValidator(_web_address)]


class SettingsModel(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)
