"""The sections of the config that concern indexing and answering."""

from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar, get_args

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from rag.settings.base import CollectionName, ConfigPath, SettingsModel, Url
from rag.settings.sources import SourceSettings
from rag.types import DEFAULT_COLLECTION

ChatRole = Literal["planning", "answering", "indexing"]
GLOSSARY_FILE = "glossary.toml"

_Names = Annotated[tuple[str, ...], BeforeValidator(lambda given: [given] if isinstance(given, str) else given)]


def _only_options(parameters: dict[str, Any]) -> dict[str, Any]:
    if "api_key" in parameters:
        raise ValueError("a key goes in .env, with its variable named in api_key_env")
    if taken := parameters.keys() & {"model", "api_base", "messages", "stream", "n", "input", "query", "documents"}:
        raise ValueError(f"Docent sets {min(taken)} itself")
    return parameters


class Endpoint(SettingsModel):
    model: str | None = Field(None, description="Any litellm name, such as openai/gpt-6-luna.")
    api_base: Url | None = Field(None, description="The address of the model's server.")
    api_key_env: Annotated[str, Field(pattern=r"^[A-Z_][A-Z0-9_]*$")] | None = Field(
        None, description="The name of the environment variable that holds this server's key."
    )
    base_model: str | None = Field(None, description="The model behind an alias, whose price and abilities it has.")
    price: tuple[NonNegativeFloat, NonNegativeFloat] | None = Field(
        None, description="Dollars for a million tokens, as [in, out]."
    )
    parameters: Annotated[dict[str, Any], AfterValidator(_only_options)] = Field(
        {}, description="Passed to litellm with each request. They replace Docent's own."
    )

    def __hash__(self) -> int:
        return hash((self.model, self.api_base))


class RoleSettings(Endpoint):
    fallbacks: tuple[Endpoint, ...] | None = Field(None, description="Models to try, in order, when it fails.")


class LlmSettings(RoleSettings):
    planning: RoleSettings = RoleSettings()
    answering: RoleSettings = RoleSettings()
    indexing: RoleSettings = RoleSettings()
    daily_dollars: float = Field(2, ge=0, description="The most spent on hosted models in a day (UTC).")
    daily_tokens: int = Field(2_000_000, ge=0, description="The most tokens a day for hosted models of unknown price.")
    retries: int = Field(1, ge=0, description="Further tries after a transport error.")
    answer_seconds: PositiveFloat = Field(120, description="The deadline for one answer.")
    fallback_seconds: PositiveFloat = Field(10, description="How long a model may be silent before the next is tried.")
    context_tokens: int | None = Field(None, ge=1024, description="The model's window, where it cannot be found out.")
    vision: bool | None = Field(None, description="Show screenshots to the model. By default, if it is known to see.")
    answer_tokens: PositiveInt = Field(700, description="The longest answer.")

    def chain(self, role: ChatRole) -> list[Endpoint]:
        """The models to try for a role, in order. Empty when it has none."""
        own: RoleSettings = getattr(self, role)
        first = own if own.model else self
        fallbacks = self.fallbacks if own.fallbacks is None else own.fallbacks
        return [endpoint for endpoint in (first, *(fallbacks or ())) if endpoint.model]


class IndexSettings(SettingsModel):
    watch: bool = Field(True, description="While serving, watch folders and refresh remote sources.")
    embedder: str | Endpoint | None = Field(
        None, description="A Hugging Face name, a folder, or {model, api_base} for a litellm provider."
    )
    chunk_tokens: int = Field(500, ge=32, description="The longest chunk.")
    piece_tokens: int = Field(96, ge=16, description="About the longest of the pieces that are embedded and quoted.")
    questions: int = Field(3, ge=0, le=10, description="Synthetic questions a chunk, if a chat model is set.")
    question_batch: PositiveInt = Field(5, description="Chunks in one call for synthetic questions.")
    question_calls: PositiveInt = Field(4, description="Such calls at a time.")
    speaker_notes: bool = Field(False, description="Index the speaker notes of slides too.")


class SmallTalkSettings(SettingsModel):
    enabled: bool = Field(True, description="Reply to greetings and thanks with a fixed phrase.")


class FaqFile(SettingsModel):
    path: ConfigPath = Field(Path("faq.toml"), validate_default=True, description="The file of entries.")
    collection: CollectionName = Field(DEFAULT_COLLECTION, description="The collection that the file belongs to.")


class FaqSettings(FaqFile):
    more: tuple[FaqFile, ...] = Field((), description="Further files, each with its path and collection.")
    enabled: bool = Field(True, description="Answer from the FAQ where a message matches an entry.")
    threshold: float = Field(85, ge=0, le=100, description="The rapidfuzz score from which a word counts as a typo.")


class TableLink(SettingsModel):
    table: str = Field(description="The table that gains columns: its name, or its file's.")
    to: str = Field(description="The table that they come from.")
    on: _Names = Field(min_length=1, description="The key column, or several.")
    to_on: _Names = Field((), description="The key columns of `to`, if they have other names.")

    @model_validator(mode="after")
    def _keys_pair_up(self) -> Self:
        if self.to_on and len(self.to_on) != len(self.on):
            raise ValueError("on and to_on must name as many columns")
        return self

    @property
    def label(self) -> str:
        return f"The link from {self.table} to {self.to}"


class TableSettings(SettingsModel):
    enabled: bool = Field(True, description="Load spreadsheets and SQLite files, and look answers up in them.")
    shown_rows: PositiveInt = Field(25, description="The most rows shown in an answer. More are attached as CSV.")
    searched_rows: int = Field(
        1000, ge=0, description="How many rows of each table ordinary search finds too. Lookups cover all."
    )
    decimal_mark: Literal[".", ","] | None = Field(
        None, description="Settles a number such as 1,234 where nothing else in its sheet does."
    )
    date_order: Literal["dmy", "mdy"] | None = Field(
        None, description="Settles a date such as 01/02/2024 where nothing else in its sheet does."
    )
    links: tuple[TableLink, ...] = Field((), description="Tables that gain the columns of another, by key columns.")


class GlossarySettings(SettingsModel):
    enabled: bool = Field(True, description="Use the glossary's aliases and tag rules.")
    path: ConfigPath = Field(Path(GLOSSARY_FILE), validate_default=True, description="The file of aliases and tags.")


class CacheSettings(SettingsModel):
    enabled: bool = Field(True, description="Reuse the answer to a question that was asked before.")
    near: bool = Field(True, description="Also where only filler words or plurals differ.")
    size: PositiveInt = Field(2000, description="Answers kept.")
    hours: PositiveFloat = Field(24, description="How long an answer is kept.")


class PlanningSettings(SettingsModel):
    rules: bool = Field(True, description="Resolve follow-ups by rules.")
    mode: Literal["auto", "always", "off"] = Field("auto", description="When the planning call is made.")
    trial: Literal["none", "shadow", "split"] = Field(
        "none", description="Log plans without using them, or use them in half of the conversations."
    )
    seconds: PositiveFloat = Field(3, description="The deadline for a plan.")
    min_confidence: float = Field(0.7, ge=0, le=1, description="A less confident plan is not used.")
    sub_questions: int = Field(3, ge=1, le=5, description="The most parts that a question is split into.")
    paraphrases: int = Field(3, ge=0, le=5, description="Other wordings searched for each part.")
    when_weak: bool = Field(True, description="Plan and search again when the evidence is weak.")


class SearchSettings(SettingsModel):
    depth: int = Field(100, ge=1, le=200, description="Hits taken from each search.")
    dense_weight: float = Field(0.8, ge=0, le=1, description="The share of meaning, against keywords.")
    question_weight: float = Field(0.5, ge=0, le=1, description="How much a matching synthetic question counts.")
    history_weight: float = Field(1, ge=0, le=5, description="How much the conversation so far counts.")
    freshness: bool = Field(True, description="Rank release notes, old versions and deprecated pages lower.")
    reranker: str | Endpoint | None = Field(
        None, description="A Hugging Face name, a folder, or {model, api_base} for a litellm provider."
    )
    rerank_depth: int = Field(
        28, ge=0, le=200, description="The most chunks that the reranker reads in a round; fewer if one leads."
    )


class AnswerSettings(SettingsModel):
    passages: int = Field(8, ge=1, le=20, description="Passages shown to the model.")
    pool: int = Field(15, ge=1, le=100, description="The best passages that those are chosen from.")
    diversity: float = Field(0.3, ge=0, le=1, description="How much MMR shuns passages like those already chosen.")
    grading: bool = Field(True, description='Say "not in the docs" when the confidence is low.')
    min_relevance: float | None = Field(
        None, description='Say "not in the docs" below this confidence, in log-odds. `docent report` suggests one.'
    )
    clarify: bool = Field(True, description="Ask one question back where the evidence fits several readings.")
    strict: bool = Field(False, description="Forbid assumptions and general knowledge in partial answers.")
    stream: bool = Field(True, description="Show an answer while it is being written.")
    quote_characters: int = Field(
        900, ge=100, description="The longest quote in a sure answer; twice that for a long post."
    )


class RagSettings(SettingsModel):
    data_dir: ConfigPath = Field(Path("data"), validate_default=True, description="Where the index and state live.")
    sources: tuple[SourceSettings, ...] = Field(
        default=({"path": "docs"},),
        validate_default=True,
        description="Where the documents come from.",
    )
    language: (
        Annotated[str, Field(pattern=r"^[a-zA-Z]{2}([-_]\w+)?$"), AfterValidator(lambda code: code[:2].lower())] | None
    ) = Field(None, description='What most members speak, such as "pt". By default, the language of the documents.')
    words: dict[str, tuple[str, ...]] = Field({}, description="Replacements for the language's lists of rule words.")
    question_characters: PositiveInt = Field(
        4000, description="The longest question. Earlier messages are cut to this."
    )
    phrases: dict[str, Annotated[str, Field(min_length=1)]] = Field(
        {}, description="Replacements for the bot's fixed phrases."
    )
    llm: LlmSettings = LlmSettings()
    index: IndexSettings = IndexSettings()
    small_talk: SmallTalkSettings = SmallTalkSettings()
    faq: FaqSettings = Field({}, validate_default=True)
    tables: TableSettings = TableSettings()
    glossary: GlossarySettings = Field({}, validate_default=True)
    cache: CacheSettings = CacheSettings()
    planning: PlanningSettings = PlanningSettings()
    search: SearchSettings = SearchSettings()
    answer: AnswerSettings = AnswerSettings()

    @property
    def collections(self) -> set[str]:
        parts: tuple[SourceSettings | FaqFile, ...] = (*self.sources, self.faq, *self.faq.more)
        return {DEFAULT_COLLECTION, *(part.collection for part in parts)}

    @property
    def endpoints(self) -> list[Endpoint]:
        """Every model that a server provides."""
        chat = [endpoint for role in get_args(ChatRole) for endpoint in self.llm.chain(role)]
        return chat + [each for each in (self.index.embedder, self.search.reranker) if isinstance(each, Endpoint)]

    @property
    def all_sources(self) -> list[SourceSettings]:
        """With a folder for the files that operators send to each collection."""
        return [*self.sources, *map(self.uploads, sorted(self.collections))]

    def replace_sources(self, sources: tuple[SourceSettings, ...]) -> None:
        """The one setting that can change while Docent runs. All who hold these settings see it at once."""
        self.__dict__["sources"] = sources

    def believed(self, source: SourceSettings) -> frozenset[str]:
        """The people and roles whose messages in a source are taken as fact."""
        return frozenset(source.staff)

    def uploads(self, collection: str) -> SourceSettings:
        path = self.data_dir / "uploads" / collection
        return SourceSettings(path=path, name="uploads", collection=collection, allow_empty=True)

    def source_keys(self, collections: Collection[str]) -> frozenset[str]:
        """The index knows only sources, so that a change of collection holds at once, with no indexing."""
        sources = {(source.key(self.data_dir), source.collection in collections) for source in self.all_sources}
        return frozenset(key for key, readable in sources if readable and (key, False) not in sources)


AnySettings = TypeVar("AnySettings", bound=RagSettings)


def changed(settings: AnySettings, **sections: dict[str, Any]) -> AnySettings:
    """A copy with other values for some keys, given by section."""
    return settings.model_copy(
        update={name: getattr(settings, name).model_copy(update=keys) for name, keys in sections.items()}
    )
