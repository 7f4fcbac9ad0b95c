"""The HTTP API, live streams over WebSocket, and the web page."""

from meltrans.errors import require_extra

require_extra("server", "fastapi", "uvicorn", "websockets", "python_multipart", "prometheus_client")

from meltrans.server.app import create_app, serve  # noqa: E402
from meltrans.server.settings import Settings  # noqa: E402

__all__ = ["Settings", "create_app", "serve"]
