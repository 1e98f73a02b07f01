"""What `--write-out` tells of a transfer."""

from __future__ import annotations

import json
import re
from urllib.parse import urljoin, urlsplit

from anyshell.virtual.kernel import Process
from anyshell.virtual.lib.http import Response, TransferError
from anyshell.virtual.lib.net.routes import own_addresses
from anyshell.virtual.lib.streams import decode

from . import bodies
from .transfer import Transfer

_FIELD = re.compile(r"(%\{\w*\}|%header\{[^}]+\}|\\[ntr]|%%)")
_LITERALS = {"\\n": "\n", "\\t": "\t", "\\r": "\r", "%%": "%"}


def _facts(
    transfer: Transfer, response: Response, error: TransferError | None
) -> dict[str, object]:
    request = transfer.hops[-1].request if transfer.hops else transfer.request
    url, seconds = urlsplit(request.url), max(transfer.seconds, 1e-6)
    facts: dict[str, object] = {
        "content_type": response.header("content-type"),
        "errormsg": error and str(error),
        "exitcode": error.code if error else 0,
        "filename_effective": transfer.path,
        "http_code": response.status,
        "http_version": response.version.removesuffix(".0") if transfer.hops else "0",
        "method": request.method,
        "num_headers": len(response.headers),
        "num_redirects": max(0, len(transfer.hops) - 1),
        "redirect_url": response.location and urljoin(request.url, response.location),
        "remote_port": url.port or (443 if url.scheme == "https" else 80),
        "response_code": response.status,
        "scheme": url.scheme.upper(),
        "size_download": transfer.size,
        "size_header": len(transfer.heads),
        "size_upload": len(request.body or b""),
        "speed_download": int(transfer.size / seconds),
        "speed_upload": int(len(request.body or b"") / seconds),
        "time_starttransfer": transfer.seconds_to_answer,
        "time_total": seconds,
        "url": transfer.request.url,
        "url_effective": request.url if url.path else url._replace(path="/").geturl(),
    }
    if own := own_addresses(url.hostname or ""):  # the host keeps these for outside servers
        steps = ("namelookup", "connect", "appconnect", "pretransfer")
        facts |= {f"time_{step}": 0.0 for step in steps} | {"remote_ip": own[0]}
    return facts


def _shown(name: str, value: object) -> str:
    if name in ("http_code", "response_code"):
        return f"{value:03}"
    return "" if value is None else f"{value:.6f}" if isinstance(value, float) else str(value)


def write_out(
    process: Process, template: str, transfer: Transfer, error: TransferError | None
) -> None:
    response = transfer.hops[-1].response if transfer.hops else Response(0, "", [], b"")
    facts = _facts(transfer, response, error)
    headers: dict[str, list[str]] = {}
    for name, value in response.headers:
        headers.setdefault(name.lower(), []).append(value)
    facts["json"] = json.dumps(facts, separators=(",", ":"))
    facts["header_json"] = json.dumps(headers, separators=(",\n", ":"))
    if template.startswith("@"):
        template = decode(bodies.read(process, template[1:]).translate(None, b"\r\n"))
    texts = {"stdout": "", "stderr": ""}
    stream = "stdout"
    for at, piece in enumerate(_FIELD.split(template)):
        name = piece.partition("{")[2][:-1]
        if not at % 2 or piece in _LITERALS:
            texts[stream] += _LITERALS[piece] if at % 2 else piece
        elif piece.startswith("%header"):
            texts[stream] += response.header(name.lower()) or ""
        elif name in texts:
            stream = name
        elif name in facts:
            texts[stream] += _shown(name, facts[name])
        elif name != "onerror":
            process.report(f"--write-out's {piece} is not supported in this sandbox")
        elif error is None:
            break
    process.print(texts["stdout"], end="")
    process.write_error(texts["stderr"])
