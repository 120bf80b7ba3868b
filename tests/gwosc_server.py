"""A stand-in for GWOSC on the loopback interface, with the routes and fields that the gwosc client reads."""

import json
import threading
from contextlib import contextmanager
from http.server import HTTPServer, SimpleHTTPRequestHandler
from urllib.parse import parse_qsl, urlparse


def _files(folder, root, host):
    files = []
    for path in sorted(folder.glob("*.hdf5")):
        _, tag, start, duration = path.stem.split("-")
        url = f"{host}/{path.relative_to(root)}"
        files.append(
            {
                "detector": tag[:2],
                "gps_start": int(start),
                "duration": int(duration),
                "hdf5_url": url,
                "download_url": url,
            }
        )
    return files


def _summary(files):
    first, last = min(f["gps_start"] for f in files), max(f["gps_start"] + f["duration"] for f in files)
    return {"detectors": sorted({f["detector"] for f in files}), "gps_start": first, "gps_end": last, "gps": first}


def _results(folder, host, route, query, kind):
    """Each subfolder is a version of an event, which happens as its files begin."""
    releases = {path.name: path for path in folder.glob("GW*-v*")} or {"O3a" if kind == "run" else "GW1-v1": folder}
    listed = {name: _files(path, folder, host) for name, path in releases.items()}
    if route == "runs":
        return [_summary(files) | {"name": name} for name, files in listed.items() if kind == "run"]
    if route == "event-versions":
        events = [
            _summary(files) | {"shortName": name, "catalog": "confident", "version": int(name.split("-v")[1])}
            for name, files in listed.items()
            if kind == "event"
        ]
        return [event for event in events if int(query["min-gps-time"]) <= event["gps"] <= int(query["max-gps-time"])]
    files = listed[route.split("/")[1]]
    first, last = _summary(files)["gps_start"], _summary(files)["gps_end"]
    start, stop = int(query.get("start", first)), int(query.get("stop", last))
    own = [f for f in files if f["detector"] == query["detector"]]
    return [f for f in own if f["gps_start"] <= stop and f["gps_start"] + f["duration"] >= start]


@contextmanager
def serve_open_data(folder, kind="run", refusals=()):
    """Serve a folder's GWOSC files as a run or as events; yields the address and the list of paths requested.

    The first downloads get the statuses in `refusals`.
    """
    refusals = list(refusals)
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
                self.send_error(refusals.pop(0)) if refusals else super().do_GET()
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
