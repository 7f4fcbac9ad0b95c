"""What a server listens on, and its limits."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address
from pathlib import Path

from meltrans.errors import UsageError

SHORTEST_KEY = 16


@lru_cache(8)  # parsing them for each request took a seventh of the time to refuse one
def address(host: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(host)
    except ValueError:
        return None


def is_loopback(host: str) -> bool:
    return host.lower() == "localhost" or bool((ip := address(host)) and ip.is_loopback)


@dataclass(frozen=True)
class Settings:
    host: str = "127.0.0.1"
    port: int = 8000
    api_key: str | None = field(default=None, repr=False)
    allowed_hosts: tuple[str, ...] = ()
    max_upload_mb: int = 500
    max_hours: float = 4
    max_requests: int = 32
    max_streams: int = 48
    idle_seconds: float = 30
    model: str | Path | None = None
    threads: int | None = None
    priors: Mapping[str, float] | None = None

    def __post_init__(self) -> None:
        if self.api_key is None and not is_loopback(self.host):
            raise UsageError(f"to listen on {self.host}, set an API key in MELTRANS_API_KEY")
        key = self.api_key
        if key is not None and (
            len(key) < SHORTEST_KEY or not (key.isascii() and key.isprintable())
        ):
            raise UsageError(f"an API key needs at least {SHORTEST_KEY} ASCII characters")
