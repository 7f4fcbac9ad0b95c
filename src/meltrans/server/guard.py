"""What a request must pass before any of its body is read."""

import asyncio
import hmac
import time
from collections.abc import Callable
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from meltrans.server.metrics import Metrics
from meltrans.server.settings import Settings, address, is_loopback

# A browser cannot set headers on a WebSocket, so it offers the key, in hex, as a subprotocol.
KEY_PROTOCOL = "key."
JSON_LIMIT_MB = 8  # JSON is parsed in memory, where an upload goes to disk
HEADERS = {
    "cache-control": "no-store",
    "x-content-type-options": "nosniff",
    "content-security-policy": "default-src 'self'; img-src 'self' data:; media-src blob:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
}


def error_response(status: int, cause: str, headers: dict[str, str] | None = None) -> JSONResponse:
    extra = {401: {"www-authenticate": "Bearer"}, 503: {"retry-after": "1"}}.get(status, {})
    text = cause.encode(errors="backslashreplace").decode()
    return JSONResponse({"error": text}, status, extra | (headers or {}))


class Guard:
    def __init__(self, app: ASGIApp, settings: Settings, metrics: Metrics) -> None:
        self._app, self._settings, self._metrics = app, settings, metrics
        self._limits = {"requests": settings.max_requests, "streams": settings.max_streams}
        self._active = dict.fromkeys(self._limits, 0)
        for kind in self._limits:
            metrics.active.labels(kind).set_function(self._counter(kind))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        began, status = time.monotonic(), 499  # if no answer is sent, the client has left
        posts = scope.get("method") == "POST"
        kind = "streams" if scope["type"] == "websocket" else "requests" if posts else None

        async def observed(message: Message) -> None:
            nonlocal status
            status = 101 if message["type"] == "websocket.accept" else message.get("status", status)
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        try:
            if refusal := self._refusal(scope, kind):
                await error_response(*refusal)(scope, receive, observed)
            elif kind is None:
                await self._app(scope, receive, observed)
            else:
                self._active[kind] += 1
                try:
                    await self._app(
                        scope, self._limited(scope, receive) if posts else receive, observed
                    )
                finally:
                    self._active[kind] -= 1
        finally:
            self._metrics.observe(scope["path"], status, time.monotonic() - began)

    def _counter(self, kind: str) -> Callable[[], float]:
        return lambda: self._active[kind]

    def _refusal(self, scope: Scope, kind: str | None) -> tuple[int, str] | None:
        headers = Headers(scope=scope)
        host, origin = headers.get("host", ""), headers.get("origin")
        if not self._is_own(host):
            return 403, "foreign Host header; name this server with --allow-host"
        if origin is not None and origin.lower().partition("://")[2] != host.lower():
            return 403, "foreign Origin header"
        if scope["path"].startswith(("/v1/", "/metrics")) and not self._has_key(scope, headers):
            return 401, "missing or wrong API key; send Authorization: Bearer KEY"
        if int(headers.get("content-length", 0)) > self._limit_mb(scope) * 2**20:
            return self._too_large(scope)
        if kind and self._active[kind] >= self._limits[kind]:
            return 503, f"busy: the limit of {self._limits[kind]} {kind} at once is reached"
        return None

    def _is_own(self, host: str) -> bool:
        settings = self._settings
        try:
            name = urlsplit(f"//{host}").hostname or ""
        except ValueError:
            return False
        # Only a name can be pointed here by someone else's DNS; a bare address cannot.
        by_address = not is_loopback(settings.host) and address(name) is not None
        named = name in {own.lower() for own in (settings.host, *settings.allowed_hosts)}
        return is_loopback(name) or by_address or named

    def _has_key(self, scope: Scope, headers: Headers) -> bool:
        if (key := self._settings.api_key) is None:
            return True
        scheme, _, token = headers.get("authorization", "").partition(" ")
        offers = [(p, KEY_PROTOCOL + key.encode().hex()) for p in scope.get("subprotocols", ())]
        offers += [(token, key)] if scheme.lower() == "bearer" else []
        return any(hmac.compare_digest(given.encode(), right.encode()) for given, right in offers)

    def _limit_mb(self, scope: Scope) -> int:
        limit = self._settings.max_upload_mb
        return min(limit, JSON_LIMIT_MB) if scope["path"] == "/v1/export" else limit

    def _too_large(self, scope: Scope) -> tuple[int, str]:
        return 413, f"the request is larger than the limit of {self._limit_mb(scope)} MB"

    def _limited(self, scope: Scope, receive: Receive) -> Receive:
        """A body may not outgrow the limit, or stall, whatever its header promised."""
        size, complete = 0, False

        async def limited() -> Message:
            nonlocal size, complete
            try:
                async with asyncio.timeout(None if complete else self._settings.idle_seconds):
                    message = await receive()
            except TimeoutError:
                raise HTTPException(408, "the upload stalled") from None
            size, complete = size + len(message.get("body", b"")), not message.get("more_body")
            if size > self._limit_mb(scope) * 2**20:
                raise HTTPException(*self._too_large(scope))
            return message

        return limited
