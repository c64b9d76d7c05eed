"""Where a model's files come from: a folder, or a repository on the Hugging Face hub."""

import os
from dataclasses import dataclass
from pathlib import Path

# The hub's client and its downloader read this once, when they are imported.
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"


@dataclass(frozen=True)
class Folder:
    path: Path

    def local(self, name: str) -> Path | None:
        return self.path / name if (self.path / name).is_file() else None

    fetch = local


@dataclass(frozen=True)
class Repository:
    name: str
    revision: str | None = None

    def local(self, name: str) -> Path | None:
        from huggingface_hub import try_to_load_from_cache

        cached = try_to_load_from_cache(self.name, name, revision=self.revision)
        return Path(cached) if isinstance(cached, str) else None

    def fetch(self, name: str) -> Path | None:
        """None if the repository has no such file."""
        from huggingface_hub import hf_hub_download
        from huggingface_hub.errors import HfHubHTTPError, LocalEntryNotFoundError

        try:
            return self.local(name) or Path(
                hf_hub_download(self.name, name, revision=self.revision)
            )
        except (HfHubHTTPError, LocalEntryNotFoundError) as error:
            # A mirror's 404 lacks the hub's own header, so the client takes it for an outage.
            refusal = error if isinstance(error, HfHubHTTPError) else error.__cause__
            if isinstance(refusal, HfHubHTTPError) and refusal.response.status_code == 404:
                return None
            raise


Source = Folder | Repository
