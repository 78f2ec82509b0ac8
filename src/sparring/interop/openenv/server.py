"""OpenEnv's own routes, on a socket. The arena plays in the thread that calls `serve`."""

import ipaddress
import socket
import threading
from collections.abc import Callable
from functools import partial
from typing import Any
from urllib.parse import urlsplit

import uvicorn
from fastapi import Depends, FastAPI, HTTPException, Request
from fastapi.requests import HTTPConnection
from fastapi.responses import JSONResponse
from openenv.core.env_server import HTTPEnvServer, JsonRpcErrorCode, JsonRpcResponse
from starlette.websockets import WebSocketDisconnected

from sparring.interop.openenv.environment import (
    GameAction,
    GameEnvironment,
    GameObservation,
    GameState,
)
from sparring.interop.openenv.matches import SharedArena
from sparring.support.errors import Failure, InputError

# A trainer's step may keep its client from answering a ping. Uvicorn would wait for 20 seconds.
_PING_SECONDS = 600.0
_CLOSING_SECONDS = 5


def listen(host: str, port: int) -> socket.socket:
    try:
        family, _, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        listener = socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        reason = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise InputError(
            f"Cannot listen on port {port} of {host!r}: {reason}. Choose another --port (0 takes "
            f"a free one), or a --host that is an address of this machine."
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return listener


def is_local(listener: socket.socket) -> bool:
    return ipaddress.ip_address(listener.getsockname()[0]).is_loopback


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def serve(
    shared: SharedArena, listener: socket.socket, until: Callable[[], bool] = lambda: False
) -> None:
    """Answer clients until Ctrl-C, a failure of the game or `until`, and then close the arena."""
    config = uvicorn.Config(
        _make_app(shared, is_local(listener)),
        log_level="warning",
        ws_ping_timeout=_PING_SECONDS,
        timeout_graceful_shutdown=_CLOSING_SECONDS,
    )
    server, ended = uvicorn.Server(config), threading.Event()

    def answer() -> None:
        try:
            server.run([listener])
        finally:
            ended.set()
            shared.changed.set()

    thread = threading.Thread(target=answer, name="sparring-openenv", daemon=True)
    thread.start()
    try:
        shared.play(until=lambda: ended.is_set() or until())
        if ended.is_set():
            raise Failure("The web server stopped; its own message is above.")
    finally:
        shared.close()
        server.should_exit = True
        thread.join()


def _make_app(shared: SharedArena, local: bool) -> FastAPI:
    async def refuse_web_pages(connection: HTTPConnection) -> None:
        if _is_from_a_site(connection, local):
            raise HTTPException(403, "Pages from other sites may not use this server.")

    # OpenEnv's `create_app` adds pages that load scripts from elsewhere, and may start Gradio.
    # The version is that of its HTTP protocol.
    app = FastAPI(
        title="sparring",
        version="1.0.0",
        docs_url=None,
        redoc_url=None,
        dependencies=[Depends(refuse_web_pages)],
    )

    @app.exception_handler(InputError)
    async def explain(request: Request, error: InputError) -> JSONResponse:
        return JSONResponse({"detail": str(error)}, 400)

    @app.exception_handler(WebSocketDisconnected)
    async def ignore(connection: HTTPConnection, error: WebSocketDisconnected) -> None:
        """A client may leave while its step is being played. That is no fault of the server."""

    # This hides OpenEnv's route, which opens sessions that no connection owns or ever closes.
    @app.post("/mcp")
    async def no_tools() -> dict[str, Any]:
        code, reason = JsonRpcErrorCode.METHOD_NOT_FOUND, "There are no tools; use reset and step."
        return dict(JsonRpcResponse.error_response(code, reason).model_dump())

    HTTPEnvServer(
        partial(GameEnvironment, shared),
        GameAction,
        GameObservation,
        max_concurrent_envs=shared.sessions,
        env_name="sparring",
        state_cls=GameState,
    ).register_routes(app)
    return app


def _is_from_a_site(connection: HTTPConnection, local: bool) -> bool:
    """A browser lets any site open a WebSocket to loopback, and the opponent may be paid for."""
    if not (origin := connection.headers.get("origin")):
        return False
    page = urlsplit(origin)
    # A site can point its own name at loopback, and is then its own origin (DNS rebinding).
    rebound = local and page.hostname not in ("localhost", connection.scope["server"][0])
    return rebound or page.netloc != connection.headers.get("host")
