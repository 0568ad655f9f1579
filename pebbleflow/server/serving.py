"""The server as a process: one for a workspace, on a port of its own, until it is told to stop."""

import errno
import ipaddress
import socket
from collections.abc import Callable, Sequence
from contextlib import closing
from urllib.parse import quote

import uvicorn

from pebbleflow.errors import PebbleflowError
from pebbleflow.server.app import create_app
from pebbleflow.server.security import host_name
from pebbleflow.workspace import Workspace

# How long requests that are under way may go on after Ctrl-C.
_GRACE_SECONDS = 1


def serve(
    workspace: Workspace, host: str, port: int, allowed_hosts: Sequence[str], announce: Callable[[str, bool], None]
) -> None:
    """Once requests are answered, `announce` gets the link that signs a browser in, and whether it is for loopback."""
    with closing(workspace.automation()) as automation, _listen(host, port) as listener:
        token = automation.token()
        bound, port = listener.getsockname()[:2]
        address = ipaddress.ip_address(bound)
        name = host_name(next(iter(allowed_hosts), "localhost") if address.is_unspecified else host)
        link = f"http://{f'[{name}]' if ':' in name else name}:{port}/#token={quote(token, safe='')}"
        config = uvicorn.Config(
            create_app(workspace, automation, token, (name, *allowed_hosts)),
            lifespan="on",
            ws="none",
            log_level="warning",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=_GRACE_SECONDS,
        )
        server = _Server(config, lambda: announce(link, address.is_loopback))
        server.run([listener])
        if not server.started:
            raise PebbleflowError("The server could not start.", fix="The lines above say why.")


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, on_start: Callable[[], None]) -> None:
        super().__init__(config)
        self._on_start = on_start

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        if self.started:
            self._on_start()


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        address = socket.getaddrinfo(host_name(host), port, family, socket.SOCK_STREAM)[0][4]
        listener = socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        if isinstance(error, OSError) and error.errno == errno.EADDRINUSE:
            raise PebbleflowError(f"Port {port} is in use.", fix="Choose another with --port.") from None
        cause = f'The server cannot listen on "{host}", port {port}: {getattr(error, "strerror", error)}.'
        raise PebbleflowError(cause, fix="Give --host an address of this machine, and --port a free port.") from None
    # Connections inherit this. Without it, an answer's body waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
