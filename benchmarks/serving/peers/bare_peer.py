"""A constant from bare ASGI: the most that uvicorn can do."""

from collections.abc import Callable

BODY = b'{"prediction": 0}'


async def app(scope: dict, receive: Callable, send: Callable) -> None:
    await receive()
    await send({"type": "http.response.start", "status": 200, "headers": [(b"content-length", b"%d" % len(BODY))]})
    await send({"type": "http.response.body", "body": BODY})
