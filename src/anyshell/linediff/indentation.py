"""Where a block of added or removed lines reads best, when repeated lines let it slide."""


def _cost(lines: list[bytes], cut: int) -> int:
    line = lines[cut].expandtabs() if cut < len(lines) else b"x"
    follows_blank = cut == 0 or not lines[cut - 1].strip()
    return len(line) - len(line.lstrip()) - 2 * follows_blank


def best_start(lines: list[bytes], starts: range, size: int) -> int:
    return min(reversed(starts), key=lambda at: _cost(lines, at) + _cost(lines, at + size))
