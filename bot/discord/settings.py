"""The `[discord]` table of the config."""

from typing import Self

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from rag.settings import SettingsModel, Url


class DiscordSettings(SettingsModel):
    threads: bool = Field(True, description="Open a thread for a question in a text channel.")
    api_base: Url | None = Field(None, description="A REST proxy, such as http://127.0.0.1:3000/api/v10.")
    gateway_url: Url | None = Field(None, description="A gateway proxy, such as ws://127.0.0.1:7878.")
    shard_count: PositiveInt | None = Field(None, description="Shards in all. Discord needs one per 2,500 servers.")
    shard_ids: tuple[NonNegativeInt, ...] = Field((), description="This process's shards, from 0. By default, all.")

    @model_validator(mode="after")
    def _shards_exist(self) -> Self:
        if self.shard_ids and max(self.shard_ids) >= (self.shard_count or 0):
            raise ValueError("shard_ids needs a shard_count above the highest of them")
        return self
