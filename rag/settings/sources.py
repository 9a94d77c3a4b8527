"""The settings of one source of documents."""

import os
import re
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import quote, urlsplit

from pydantic import Field, PositiveFloat, PositiveInt, ValidationInfo, field_validator, model_validator

from rag.settings.base import CollectionName, ConfigPath, SettingsModel, Url, beside_config
from rag.text import content_hash
from rag.types import DEFAULT_COLLECTION

Style = Literal[
    "auto",
    "github",
    "mkdocs",
    "docusaurus",
    "sphinx",
    "hugo",
    "jekyll",
    "mdbook",
    "vitepress",
    "gitbook",
    "github-wiki",
    "obsidian",
    "plain",
]

_USER = re.compile(r"(?<=://)[^/\s]*@")
_SECRET_PARAMETER = re.compile(
    r"(?<=[?&])(?:[\w.-]*(?:token|secret|passw(?:or)?d|signature|credential|key)|sig|auth)=[^&#\s]*&?", re.IGNORECASE
)
_GIT_URL = re.compile(r"(?:https?|ssh|git|file)://(?!-)|\w[\w.-]*@\w[\w.-]*:")
_FORGE = re.compile(r"(?:\w+://|[\w.-]+@)(github\.com|gitlab\.[\w.-]+)(?::\d+(?=/))?[:/](.+?)(?:\.git)?/?")


def without_credentials(text: str) -> str:
    """A URL, or a message that may quote one, made fit to show."""
    text, secrets = _SECRET_PARAMETER.subn("", _USER.sub("", text))
    return text.rstrip("?&") if secrets else text


def is_git_url(location: str) -> bool:
    return bool(_GIT_URL.match(location))


class SourceSettings(SettingsModel):
    path: ConfigPath | None = Field(None, description="A folder or a file.")
    url: str | None = Field(None, repr=False, description="A website, or one file on the web.")
    git: str | None = Field(None, repr=False, description="A git repository: its URL, or a local path.")
    discord_channel: PositiveInt | None = Field(None, description="The id of a text, announcement or forum channel.")
    telegram_export: ConfigPath | None = Field(None, description="Telegram Desktop's JSON export of one chat.")
    github_issues: str | None = Field(
        None,
        pattern=r"^\w[\w-]*/[\w.-]*\w[\w.-]*$",
        description="A repository, as owner/name, whose issues are read. With GITHUB_TOKEN, so are its discussions.",
    )
    github_api: Url = Field("https://api.github.com", description="The API's address, for GitHub Enterprise Server.")
    staff: tuple[Annotated[str, Field(pattern=r"^(discord|telegram|github):\S+$")], ...] = Field(
        (), description='Whose messages to believe, beside the operators\', as in "telegram:456" or "github:login".'
    )
    shared: bool = Field(False, description="Also answer from a chat's messages outside its own server or group.")
    branch: str | None = Field(
        None, pattern=r"^\w[\w./+@-]*$", description="The repository's branch or tag. By default, its main one."
    )
    folder: str | None = Field(None, description="The folder of the repository that holds the documents.")
    name: str | None = Field(None, min_length=1, description="What people see the source called.")
    link: Url | None = Field(
        None, validate_default=True, description="Where citations point. Known for GitHub and GitLab repositories."
    )
    style: Style = Field("auto", description="What publishes the pages at `link`, which decides URLs and anchors.")
    collection: CollectionName = Field(DEFAULT_COLLECTION, description="The collection that the source belongs to.")
    include: tuple[str, ...] = Field((), description="Index only what matches these gitignore-style patterns.")
    exclude: tuple[str, ...] = Field((), description="Leave out what matches these gitignore-style patterns.")
    max_pages: PositiveInt = Field(2000, description="The most pages fetched from a website.")
    refresh_minutes: PositiveFloat = Field(360, description="How often a website or repository is fetched again.")
    allow_empty: bool = Field(False, description="Take a missing folder or pageless site as empty, not as down.")

    @field_validator("url")
    @classmethod
    def _web_address(cls, url: str | None) -> str | None:
        if url is not None:
            parts = urlsplit(url)
            if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
                raise ValueError("must be a full address, such as https://example.org/docs/")
        return url

    @field_validator("staff")
    @classmethod
    def _any_case(cls, staff: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(each.lower() for each in staff)  # as GitHub's logins are

    @field_validator("git")
    @classmethod
    def _repository(cls, git: str | None, info: ValidationInfo) -> str | None:
        if git is None or is_git_url(git):
            return git
        if not git or git.startswith("-") or "::" in git or "://" in git:
            raise ValueError("must be a repository's https or ssh address, or a local path")
        return str(beside_config(Path(git), info).absolute())

    @field_validator("folder")
    @classmethod
    def _inside_repository(cls, folder: str | None) -> str | None:
        parts = [part for part in re.split(r"[/\\]", folder or "") if part not in ("", ".")]
        if ".." in parts:
            raise ValueError("must be a folder inside the repository")
        return "/".join(parts) or None

    @field_validator("link")
    @classmethod
    def _public_link(cls, link: str | None, info: ValidationInfo) -> str | None:
        if link:
            return without_credentials(link)
        if not (forge := _FORGE.fullmatch(without_credentials(info.data.get("git") or ""))):
            return None
        blob = "blob" if forge[1] == "github.com" else "-/blob"
        place = quote(f"{info.data.get('branch') or 'HEAD'}/{info.data.get('folder') or ''}")
        return f"https://{forge[1]}/{forge[2]}/{blob}/{place}".rstrip("/")

    @model_validator(mode="after")
    def _one_location(self) -> Self:
        locations = (self.path, self.url, self.git, self.discord_channel, self.telegram_export, self.github_issues)
        if sum(location is not None for location in locations) != 1:
            raise ValueError(
                "a source needs exactly one of path, url, git, discord_channel, telegram_export and github_issues"
            )
        if self.staff and not self.is_community:
            raise ValueError("staff goes with discord_channel, telegram_export or github_issues")
        if self.git is None and (self.branch or self.folder):
            raise ValueError("branch and folder go with git")
        return self

    @property
    def is_community(self) -> bool:
        """Whether it holds people's messages, rather than documents."""
        return bool(self.discord_channel or self.telegram_export or self.github_issues)

    @property
    def platform(self) -> str | None:
        """Of a source that is a chat."""
        return "discord" if self.discord_channel else "telegram" if self.telegram_export else None

    @property
    def channel(self) -> str | None:
        """The id of a chat whose history the bot reads for itself."""
        return str(self.discord_channel) if self.discord_channel else None

    @classmethod
    def of_channel(cls, platform: str, channel: str) -> Self | None:
        """None where bots cannot read a chat's history."""
        return cls(discord_channel=int(channel)) if platform == "discord" else None

    @property
    def is_remote(self) -> bool:
        """Whether it is fetched on a schedule, rather than watched."""
        return bool(self.url or self.git or self.github_issues)

    @property
    def label(self) -> str:
        if self.name:
            return self.name
        if self.telegram_export:
            return self.telegram_export.name
        if self.is_community:
            return f"{self.github_issues} issues" if self.github_issues else f"Discord channel {self.discord_channel}"
        if self.path is not None:
            return self.path.name or self.path.resolve().name or str(self.path)
        if self.url:
            parts = urlsplit(without_credentials(self.url))
            return (parts.netloc + parts.path).rstrip("/")
        repository = re.split(r"[/\\:]", without_credentials(self.git or "").removesuffix("/.git").rstrip("/"))[-1]
        return "/".join(filter(None, (repository.removesuffix(".git"), self.folder)))

    def key(self, data_dir: Path) -> str:
        """The source's identity in the index. It survives a move of the project and a change of password."""
        if self.discord_channel:
            return f"discord:{self.discord_channel}"
        if self.telegram_export:
            return f"telegram:{_relative(self.telegram_export, data_dir)}"
        if self.github_issues:
            return f"github:{urlsplit(self.github_api).hostname}/{self.github_issues.lower()}"
        if self.path is not None:
            return _relative(self.path, data_dir)
        if self.url:
            public = without_credentials(self.url)
            # A parameter that looks like a secret may be all that tells two files apart.
            secrets = _SECRET_PARAMETER.findall(self.url)
            return f"{public}#{content_hash(*secrets)[:8]}" if secrets else public
        git = self.git or ""
        location = without_credentials(git) if is_git_url(git) else _relative(Path(git), data_dir)
        return f"git:{location}#{self.branch or ''}:{self.folder or ''}"


def _relative(path: Path, data_dir: Path) -> str:
    try:
        return Path(os.path.relpath(path, data_dir)).as_posix()
    except ValueError:  # on another Windows drive
        return path.as_posix()
