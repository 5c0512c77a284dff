"""A viser server that only this machine can reach."""

import atexit
import io
from contextlib import redirect_stdout
from typing import Any
from urllib.parse import urlsplit

import viser

HOST = "127.0.0.1"
OWN_HOSTS = HOST, "localhost", "::1"  # a tunnel's end may have any port
BRAND = 0, 120, 180


class Server(viser.ViserServer):
    """It takes the first free port from the one given, or any for 0."""

    def __init__(self, port: int) -> None:
        self.pages: set[int] = set()  # that are open
        with redirect_stdout(io.StringIO()):  # viser's banner would spoil --json
            super().__init__(HOST, port, label="monty", verbose=False)
        self._websock_server.on_client_connect(self._admit)
        self._websock_server.on_client_disconnect(lambda page: self.pages.discard(page.client_id))
        self.on_client_connect(self.turn)  # the view may have moved while the page was loading
        self.gui.configure_theme(show_logo=False, show_share_button=False, brand_color=BRAND)
        self.scene.configure_default_lights(cast_shadow=False)
        self.initial_camera.fov = 0.8  # radians
        self.url = f"http://{HOST}:{self.get_port()}"

    def turn(self, page: viser.ClientHandle) -> None:
        """Give a page the view that a new one starts with."""
        first, camera = self.initial_camera, page.camera
        with page.atomic():
            camera.position, camera.look_at = first.position, first.look_at
            if first.up is not None:
                camera.up_direction = first.up

    def request_share_url(self, verbose: bool = True) -> None:
        """Any page could ask viser to publish the camera's view on the internet."""

    def stop(self) -> None:
        atexit.unregister(self.stop)
        with redirect_stdout(io.StringIO()):
            super().stop()

    async def _admit(self, page: Any) -> None:
        """A browser lets any site open a socket to loopback, but it does say which site."""
        socket = self._websock_server._live_connections[page.client_id]
        origins = socket.request.headers.get_all("Origin") if socket.request else []
        if all(urlsplit(origin).hostname in OWN_HOSTS for origin in origins):
            self.pages.add(page.client_id)
        else:
            await socket.close(1008, "Only the viewer's own page may connect.")
