"""Listening on a port, until a signal says to stop."""

import logging
import socket
import warnings

from tfkit import extras
from tfkit.api.keywords import PathLike, explaining_flags
from tfkit.api.run import Run
from tfkit.errors import DataWarning, UsageError
from tfkit.runs.host import showing_progress

_log = logging.getLogger(__name__)


def serve(
    run: Run | PathLike,
    *,
    host: str = "127.0.0.1",
    port: int = 8000,
    max_megabytes: float | None = None,
    max_queue: int = 64,
) -> None:
    """Answer HTTP requests with a model. On Ctrl-C or SIGTERM, finish those in flight and stop.

    It needs the `serve` extra, and has no authentication.

    Args:
        run: A run folder, an export, or what `tfkit.load` returns.
        host: The address to listen on. The default is reached only from this machine.
        port: The port. With 0, a free one is chosen and shown.
        max_megabytes: The largest body of a request. With None, it is 1 for text and 50 for audio.
        max_queue: The most requests in flight. More are refused at once, with the status 503.

    Raises:
        tfkit.UsageError: The address cannot be used, or `run` is neither a run nor an export.

    Example:
        ```python
        import tfkit

        tfkit.serve("runs/ner", port=8000)
        ```
    """
    if max_queue < 1 or not (max_megabytes is None or 0 < max_megabytes < float("inf")):
        raise UsageError("The limits on the queue and on a body's size should be above 0.")
    with extras.needing("serve", "The server"):
        import uvicorn

        from tfkit.server.app import create_app

    # The port comes first, since a model may take long to load.
    with showing_progress(), explaining_flags(), _listening(host, port) as listener:
        run = run if isinstance(run, Run) else Run(run)
        app = create_app(run, max_megabytes, max_queue)
        address, port = listener.getsockname()[:2]
        shown = f"[{address}]" if ":" in address else address
        _log.info("Serving %s at http://%s:%d/. Ctrl-C stops it.", run.path.name, shown, port)
        config = uvicorn.Config(app, log_config=None, log_level="warning", access_log=False)
        # A result says what a warning would, and Python remembers each warning that it has shown.
        with warnings.catch_warnings(action="ignore", category=DataWarning):
            uvicorn.Server(config).run([listener])


def _listening(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (")[0].rstrip(".")
        raise UsageError(
            f"Cannot listen on {host} at port {port}: {cause}. Give another --port or --host."
        ) from None
    # Connections inherit it. Without it, a reply's body can wait 40 ms for its header's receipt.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
