"""nginx, which reads no XML: the floor for relaying a message."""

from contextlib import AbstractContextManager

from .. import nginx
from ..client import PATH
from ..process import Process, output_of
from ..rig import LOOPBACK, Rig
from ..scenarios import Scenario

_UPSTREAM = """
    upstream back_end {{
        server {address};
        keepalive {connections};
        keepalive_requests 1000000000;
    }}
"""

_RELAY = f"""
        location = {PATH} {{
            proxy_pass http://back_end/default;
            proxy_http_version 1.1;
            proxy_set_header Connection "";
            proxy_buffer_size 128k;
            proxy_buffers 8 128k;
            proxy_max_temp_file_size 0;
        }}
"""


class Nginx:
    name = "nginx"
    compiler_threads: str | None = None

    def version(self) -> str:
        return output_of([nginx.NGINX, "-v"]).removeprefix("nginx version: ")

    def serve(self, rig: Rig, scenario: Scenario, port: int) -> AbstractContextManager[Process]:
        address = f"{LOOPBACK}:{rig.back_end_port}"
        upstream = _UPSTREAM.format(address=address, connections=rig.connections)
        folder = rig.folder(f"nginx-{scenario.name}")
        return nginx.serve(folder, rig.proxy_core, port, _RELAY, upstream)
