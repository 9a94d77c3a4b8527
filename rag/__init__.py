"""Indexing and answering.

The libraries below read these switches as they load, so they are set before any module of this package runs.
Without them they would call their makers.
"""

import os

os.environ.update(
    ORT_DISABLE_TELEMETRY="1",
    HF_HUB_DISABLE_TELEMETRY="1",
    LITELLM_OFFLINE_MODE="true",
    LITELLM_LOCAL_MODEL_COST_MAP="True",
    LITELLM_MODE="PRODUCTION",  # or it loads a .env from a parent folder
)
