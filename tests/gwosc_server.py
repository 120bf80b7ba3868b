"""A stand-in for GWOSC on the loopback interface, with the routes and fields that the gwosc client reads."""

import json
import threading
from contextlib import contextmanager
from http.server import HTTPServer, SimpleHTTPRequestHandler
from urllib.parse import parse_qsl, urlparse


def _results(folder, host, route, query, kind):
    files = []
    for path in sorted(folder.glob("*.hdf5")):
        _, tag, start, duration = path.stem.split("-")
        url = f"{host}/{path.name}"
        files.append(
            {
                "detector": tag[:2],
                "gps_start": int(start),
                "duration": int(duration),
                "hdf5_url": url,
                "download_url": url,
            }
        )
    first, last = min(f["gps_start"] for f in files), max(f["gps_start"] + f["duration"] for f in files)
    common = {"detectors": sorted({f["detector"] for f in files}), "gps_start": first, "gps_end": last}
    if route == "runs":
        return [common | {"name": "O3a"}] * (kind == "run")
    if route == "event-versions":
        return [common | {"shortName": "GW1-v1", "gps": first, "catalog": "confident", "version": 1}] * (
            kind == "event"
        )
    start, stop = int(query.get("start", first)), int(query.get("stop", last))
    own = [f for f in files if f["detector"] == query["detector"]]
    return [f for f in own if f["gps_start"] <= stop and f["gps_start"] + f["duration"] >= start]


@contextmanager
def serve_open_data(folder, kind="run"):
    """Serve a folder's GWOSC files as one run or one event; yields the address and the list of paths requested."""
    requested = []

    class Handler(SimpleHTTPRequestHandler):
        def __init__(self, *args):
            super().__init__(*args, directory=folder)

        def log_message(self, *args):
            pass

        def do_GET(self):
            url = urlparse(self.path)
            requested.append(url.path)
            if not url.path.startswith("/api/v2/"):
                super().do_GET()
                return
            results = _results(folder, host, url.path.removeprefix("/api/v2/"), dict(parse_qsl(url.query)), kind)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"num_pages": 1, "next": None, "results": results}).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        host = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield host, requested
        finally:
            server.shutdown()
