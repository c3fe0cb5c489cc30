"""Reads the compressed contents of an explorer page."""

import base64
import json
import re
import zlib
from pathlib import Path

import numpy as np


def decode_buffer(record):
    if "deflated" not in record:
        return record
    data = zlib.decompress(base64.b64decode(record["deflated"]))
    if record["dtype"] == "json":
        return json.loads(data)
    byte_planes = np.frombuffer(data, np.uint8).reshape(np.dtype(record["dtype"]).itemsize, -1)
    return byte_planes.T.copy().view(record["dtype"]).ravel().tolist()


def parse_payload(html):
    (text,) = re.findall('id="payload"[^>]*>([^<]*)', html)
    return json.loads(text, object_hook=decode_buffer)


def get_cells(column):
    return column.get("values") or [column["classNames"][code] for code in column["codes"]]


def read_page(path):
    """Returns the payload, whose columns are a mapping from their names to their cells."""
    payload = parse_payload(Path(path).read_text(encoding="utf-8"))
    return payload | {"columns": {c["name"]: get_cells(c) for c in payload["columns"]}}
