"""HTTP through httptools, which is quick enough to refuse a flood, but has no limit of its own."""

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

HEADERS_LIMIT_KB = 64


class BoundedHttp(HttpToolsProtocol):
    """Ends a connection whose request line, headers or trailers go on and on."""

    _waiting = 0  # bytes since the last that belonged to a body, or ended a request

    def data_received(self, data: bytes | memoryview) -> None:
        self._waiting += len(data)
        super().data_received(data)
        if self._waiting > HEADERS_LIMIT_KB * 2**10 and not self.transport.is_closing():
            self.send_400_response(
                f"the headers are larger than the limit of {HEADERS_LIMIT_KB} KB"
            )

    def on_body(self, body: bytes) -> None:
        self._waiting = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._waiting = 0
        super().on_message_complete()
