"""Writes the HTML pages. Each is one file that needs no network.

A page is a folder with `body.html`, `page.css` and JavaScript modules, of which `main.js` runs
first. Every page also gets `common.css` and `common.js` from this folder.
"""

import base64
import html
import json
import zlib
from pathlib import Path
from string import Template
from typing import Any, BinaryIO

from numpy.typing import NDArray

_HERE = Path(__file__).parent
# Inflating is asynchronous. Small columns stay raw, so a small page is drawn once it has loaded.
_DEFLATE_FROM = 1 << 18


def write_page(file: BinaryIO, folder: Path, title: str, data: dict[str, Any]) -> None:
    """The page's scripts get `data` from `pageData()`."""
    modules = [_HERE / "common.js", *sorted(folder.glob("*.js"))]
    page = Template(_read(_HERE / "shell.html")).substitute(
        title=html.escape(title),
        style=_read(_HERE / "common.css") + _read(folder / "page.css"),
        body=_read(folder / "body.html"),
        imports=json.dumps({"imports": {path.name: _module_url(path) for path in modules}}),
        # Without "<", no text of the user's can end the script element or open a comment in it.
        data=json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c"),
    )
    file.write(page.encode(errors="replace"))


def column(values: NDArray[Any], dtype: str) -> dict[str, Any]:
    """An array in the form that `unpack` of common.js reads. `dtype` is f8, i4, u4 or u1."""
    raw = values.astype(f"<{dtype}").tobytes()
    deflated = len(raw) >= _DEFLATE_FROM
    text = base64.b64encode(zlib.compress(raw, 3) if deflated else raw).decode()
    return {"type": dtype, "deflated": deflated, "base64": text}


def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8")


def _module_url(path: Path) -> str:
    """A page opened by file:// may import modules only from data URLs."""
    source = f"{_read(path)}//# sourceURL={path.name}\n"
    return f"data:text/javascript;charset=utf-8;base64,{base64.b64encode(source.encode()).decode()}"
