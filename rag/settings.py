"""The settings of indexing and answering."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    PositiveFloat,
    PositiveInt,
    ValidationInfo,
)


def _beside_config(path: Path, info: ValidationInfo) -> Path:
    root: Path = info.context["root"] if info.context else Path()
    return root / path.expanduser()


def _web_address(url: str) -> str:
    if not url.startswith(("http://", "https://", "ws://", "wss://")):
        raise ValueError("must be a full address, such as https://example.org")
    return url.rstrip("/")


ConfigPath = Annotated[Path, AfterValidator(_beside_config)]
Url = Annotated[str, AfterValidator(_web_address)]
Role = Literal["planning", "answering", "indexing"]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class SourceSettings(Section):
    path: ConfigPath = Field(description="A folder or a file.")
    link: Url | None = Field(None, description="Where citations point.")


class Endpoint(Section):
    model: str | None = Field(None, description="Any litellm name, such as openai/gpt-4o-mini.")
    api_base: Url | None = Field(None, description="The address of the model's server.")


class RoleSettings(Endpoint):
    fallbacks: tuple[Endpoint, ...] | None = Field(None, description="Models to try, in order, when it fails.")


class LlmSettings(RoleSettings):
    planning: RoleSettings = RoleSettings()
    answering: RoleSettings = RoleSettings()
    indexing: RoleSettings = RoleSettings()
    retries: int = Field(1, ge=0, description="Further tries after a transport error.")
    answer_seconds: PositiveFloat = Field(120, description="The deadline for one answer.")
    answer_tokens: PositiveInt = Field(700, description="The longest answer.")

    def chain(self, role: Role) -> list[Endpoint]:
        """The models to try for a role, in order. Empty when it has none."""
        own: RoleSettings = getattr(self, role)
        first = own if own.model else self
        fallbacks = self.fallbacks if own.fallbacks is None else own.fallbacks
        return [endpoint for endpoint in (first, *(fallbacks or ())) if endpoint.model]


class IndexSettings(Section):
    embedder: str | None = Field(None, description="A Hugging Face name or a folder.")
    chunk_tokens: int = Field(200, ge=32, description="The size that chunks aim for.")
    questions: int = Field(3, ge=0, le=10, description="Synthetic questions a chunk, if a chat model is set.")
    question_batch: PositiveInt = Field(5, description="Chunks in one call for synthetic questions.")
    question_calls: PositiveInt = Field(4, description="Such calls at a time.")


class SearchSettings(Section):
    depth: int = Field(50, ge=1, le=200, description="Hits taken from each search.")
    dense_weight: float = Field(0.7, ge=0, le=1, description="The share of meaning, against keywords.")
    question_weight: float = Field(0.5, ge=0, le=1, description="How much a matching synthetic question counts.")
    history_weight: float = Field(0.3, ge=0, le=1, description="How much the last exchange counts.")
    reranker: str | None = Field(None, description="A Hugging Face name or a folder.")
    rerank_depth: int = Field(24, ge=0, le=200, description="Pairs that the reranker reads for one message.")


class AnswerSettings(Section):
    passages: int = Field(6, ge=1, le=20, description="Passages shown to the model.")
    quote_characters: int = Field(900, ge=100, description="The longest quoted passage.")


class RagSettings(Section):
    data_dir: ConfigPath = Field(Path("data"), validate_default=True, description="Where the index and state live.")
    sources: tuple[SourceSettings, ...] = Field(
        default=({"path": "docs"},),
        validate_default=True,
    )
    phrases: dict[str, str] = Field({}, description="Replacements for the bot's fixed phrases.")
    llm: LlmSettings = LlmSettings()
    index: IndexSettings = IndexSettings()
    search: SearchSettings = SearchSettings()
    answer: AnswerSettings = AnswerSettings()
