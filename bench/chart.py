"""Draws speed ratios as an SVG bar chart, on a doubling scale."""

from math import ceil, floor, log2

_ROW, _LEFT, _WIDTH, _TOP = 19, 170, 480, 52


def draw(ratios):
    low = min(0, floor(log2(min(ratios.values()))))
    high = max(1, ceil(log2(max(ratios.values()))))
    bottom = _TOP + _ROW * len(ratios)

    def x(ratio):
        return _LEFT + _WIDTH * (log2(ratio) - low) / (high - low)

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="700" height="{bottom + 10}" '
        'font-family="sans-serif" font-size="12"><rect width="100%" height="100%" fill="#fff"/>',
        '<text x="10" y="20" font-size="14" font-weight="bold">'
        "anyshell's speed against the fastest in-memory peer that gets the answer right</text>",
    ]
    for tick in (2.0**power for power in range(low, high + 1)):
        parts.append(f'<path d="M{x(tick):.0f} {_TOP - 4}V{bottom}" stroke="#ccc"/>')
        parts.append(
            f'<text x="{x(tick):.0f}" y="{_TOP - 9}" text-anchor="middle">{tick:g}x</text>'
        )
    for row, ((kind, name), ratio) in enumerate(ratios.items()):
        y, (start, end) = _TOP + _ROW * row, sorted([x(1), x(ratio)])
        colour = "#2a7ab0" if ratio >= 1 else "#c9622f"
        parts += [
            f'<text x="{_LEFT - 8}" y="{y + 12}" text-anchor="end">{kind}: {name}</text>',
            f'<rect x="{start:.0f}" y="{y + 2}" width="{end - start:.0f}" height="13" '
            f'fill="{colour}"/>',
            f'<text x="{end + 4:.0f}" y="{y + 12}">{ratio:.1f}x</text>',
        ]
    return "\n".join([*parts, "</svg>\n"])
