"""A program that prints the text of the PDF on its input, until it has argv[1] lines."""

import resource
import sys
from contextlib import suppress
from io import BytesIO

_MEMORY = 2 << 30


def _text(content: bytes, wanted: int) -> str:
    from pypdf import PdfReader

    pages = PdfReader(BytesIO(content)).pages
    lines: list[str] = []
    for number, page in enumerate(pages, 1):
        found = page.extract_text().splitlines()
        lines.append(
            f"[page {number} of {len(pages)}{'' if found else ': no text; may be a scan'}]"
        )
        lines += found
        if len(lines) > wanted:
            break
    return "\n".join(lines)


if __name__ == "__main__":
    with suppress(ValueError, OSError):  # macOS has no such limit
        resource.setrlimit(resource.RLIMIT_AS, (_MEMORY, _MEMORY))
    try:
        text = _text(sys.stdin.buffer.read(), int(sys.argv[1]))
    except Exception as error:
        print(ascii(str(error) or type(error).__name__)[1:-1])
        sys.exit(1)
    sys.stdout.buffer.write(text.encode(errors="replace"))
