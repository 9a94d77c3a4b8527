"""Fetches the files of a model from Hugging Face."""

from pathlib import Path

from huggingface_hub import snapshot_download

from rag.errors import DocentError

# Repositories hold the same weights in many formats; one is enough.
_NEEDED = [
    "config.json",
    "config_sentence_transformers.json",
    "model.safetensors",
    "modules.json",
    "sentence_bert_config.json",
    "tokenizer.json",
    "*_Pooling/config.json",
]


def download(name: str) -> Path:
    """The folder that holds the model, in Hugging Face's own cache."""
    try:
        return Path(snapshot_download(name, allow_patterns=_NEEDED))
    except Exception as error:  # the hub lets its HTTP client's errors through, and changes client between versions
        cause = error.__cause__ or error
        response = getattr(error, "response", None) or getattr(cause, "response", None)
        if getattr(response, "status_code", None) in (401, 403, 404):
            raise DocentError(
                f"Hugging Face has no public model called {name}. Check the name, or set HF_TOKEN if it is private."
            ) from error
        reason = str(cause).strip().partition("\n")[0].rstrip(".") or type(cause).__name__
        raise DocentError(
            f"Could not download {name} ({reason}). Check the connection, or name a folder that holds the model."
        ) from error
