"""A Prefect server on an inherited socket. It stops with its parent, even one that is killed."""

import gc
import socket
import sys
import threading
from typing import Any


def same_origin_only(app: Any) -> Any:
    """CORS only hides answers. A web page could still post a form or open a websocket."""

    async def guarded(scope: Any, receive: Any, send: Any) -> None:
        from starlette.responses import PlainTextResponse

        headers = dict(scope.get("headers", ()))
        if b"origin" not in headers or headers[b"origin"] == b"http://" + headers.get(b"host", b""):
            await app(scope, receive, send)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            await PlainTextResponse("Other web origins are not served.", 403)(scope, receive, send)

    return guarded


def main() -> None:
    gc.set_threshold(100_000)  # start-up is mostly allocation, and collecting less often saves seconds

    import uvicorn
    from prefect.server.api.server import create_app
    from prefect.settings import get_current_settings
    from starlette.middleware.trustedhost import TrustedHostMiddleware

    # A single command needs no scheduler or UI, which is what Prefect calls ephemeral.
    app = create_app(ephemeral=not get_current_settings().server.ui.enabled, final=True)
    guarded = TrustedHostMiddleware(same_origin_only(app), allowed_hosts=["127.0.0.1", "localhost"])
    server = uvicorn.Server(uvicorn.Config(guarded, log_level="warning", timeout_graceful_shutdown=2))

    def stop_with_parent() -> None:
        sys.stdin.read()
        server.should_exit = True

    threading.Thread(target=stop_with_parent, daemon=True).start()
    server.run(sockets=[socket.socket(fileno=int(sys.argv[1]))])


if __name__ == "__main__":
    main()
