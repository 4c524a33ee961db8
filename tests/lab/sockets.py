"""Speaking the lab's protocol without a browser."""

import json
from urllib.parse import urlencode

from websockets.sync.client import connect


def websocket(address, source="nbody/figure-eight", resume="", changes="", **options):
    """The `address` may end in a token."""
    query = urlencode({"source": source, "resume": resume, "changes": changes})
    root, _, token = address.replace("http", "ws").partition("?")
    return connect(f"{root}ws?{query}&{token}", max_size=None, proxy=None, **options)


def receive(link, kind, timeout=120):
    while True:
        data = link.recv(timeout)
        if isinstance(data, bytes):
            end = 4 + int.from_bytes(data[:4], "little")
            header = json.loads(data[4:end])
            message = {
                "type": "frame" if "picture" in header else "file",
                "content": data[end:],
                **header,
            }
        else:
            message = json.loads(data)
        if message["type"] == kind:
            return message


def send(link, kind, **fields):
    link.send(json.dumps({"type": kind, **fields}))


def upload(client, session, name, content, adding=False):
    files = json.dumps({"names": [name], "sizes": [len(content)], "adding": adding})
    return client.post(f"/api/uploads/{session}", params={"files": files}, content=content)
