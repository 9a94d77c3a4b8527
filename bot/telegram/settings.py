"""The `[telegram]` table of the config."""

from pydantic import Field

from rag.settings import SettingsModel, Url


class TelegramSettings(SettingsModel):
    api_base: Url | None = Field(None, description="A local Bot API server, such as http://127.0.0.1:8081.")
    webhook_url: Url | None = Field(None, description="The public address for updates. By default, Docent polls.")
    webhook_host: str = Field("127.0.0.1", description="The address that the webhook listens on, in plain HTTP.")
    webhook_port: int = Field(8080, ge=0, le=65535, description="Its port.")
