"""The core's settings, added to those of the answering library. `bot.cli.platforms` adds the adapters' own."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, PositiveFloat, PositiveInt, StringConstraints, model_validator

from bot.core.messages import Place
from rag import DEFAULT_COLLECTION
from rag.settings import RagSettings, SettingsModel, SourceSettings


class AccessSettings(SettingsModel):
    public: bool = Field(False, description="Answer anyone, anywhere.")
    operators: tuple[str, ...] = ()
    places: dict[str, frozenset[str]] = Field({})  # the collections that each may read

    def collections(self, place: Place) -> frozenset[str]:
        """By the narrowest entry. A private chat reads only the default collection."""
        # A thread has an id of its own, and a topic one within its chat.
        names = (place.thread, f"{place.channel}:{place.thread}", place.channel, place.community)
        keys = (f"{place.platform}:{name}" for name in names if place.community)
        return next((self.places[key] for key in keys if key in self.places), frozenset({DEFAULT_COLLECTION}))


class HistorySettings(SettingsModel):
    turns: int = Field(5, ge=1, le=20, description="Earlier exchanges that a question is read against.")
    keep_days: PositiveFloat = Field(30, description="After this long, questions and answers are erased.")
    stale_minutes: PositiveFloat = Field(
        120, description="After this long, a person's turns in a channel or private chat stop counting."
    )
    thread_stale_days: PositiveFloat = Field(30, description="The same for threads and reply chains.")


class SupportSettings(SettingsModel):
    feedback: bool = Field(True, description="Put helpful and not helpful buttons under answers.")
    burst_seconds: float = Field(4, ge=0, description="In a help channel, how long to wait for more from one person.")
    handoffs_per_person: PositiveInt = Field(3, description="How often one person can call the staff in an hour.")
    handoffs_per_place: PositiveInt = Field(20, description="The same for a whole server or group.")


class MonitorSettings(SettingsModel):
    port: int | None = Field(None, ge=0, le=65535, description="Serve /healthz and /metrics on this port.")
    host: str = Field("127.0.0.1", description="The address that they listen on.")
    json_logs: bool = Field(False, description="Log one JSON object a line.")


class LimitSettings(SettingsModel):
    per_person: PositiveInt = Field(20, description="Questions a minute from one person. Operators have no limit.")
    per_place: PositiveInt = Field(120, description="Questions a minute in one channel or chat.")
    queue: PositiveInt = Field(250, description='Questions that may wait. More get a "busy" reply.')
    at_once: PositiveInt = Field(32, description="Questions that are worked on at a time. One chat gets half.")
    attachment_kb: PositiveInt = Field(200, description="The largest text file that counts as part of a question.")
    picture_mb: int = Field(10, ge=0, description="The largest screenshot that is read. With 0, none is.")


class Settings(RagSettings):
    state_url: Annotated[str, StringConstraints(pattern=r"^postgres(ql)?://")] | None = Field(
        None,
        repr=False,
        description="A postgresql:// address, to share the state between processes. By default, SQLite.",
    )
    access: AccessSettings = AccessSettings()
    history: HistorySettings = HistorySettings()
    support: SupportSettings = SupportSettings()
    limits: LimitSettings = LimitSettings()
    monitor: MonitorSettings = MonitorSettings()

    @property
    def state_file(self) -> Path:
        return self.data_dir / "state.db"

    def believed(self, source: SourceSettings) -> frozenset[str]:
        return super().believed(source).union(self.access.operators)

    @model_validator(mode="after")
    def _known_collections(self) -> Self:
        for place, names in self.access.places.items():
            if unknown := names - self.collections:
                raise ValueError(f'{place} reads the collection "{min(unknown)}", which no source or FAQ file is in')
        return self
