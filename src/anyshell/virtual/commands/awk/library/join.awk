# No separator means a space, and SUBSEP means none.
function join(items, first, last, separator,    text) {
    separator = separator == SUBSEP ? "" : separator == "" ? " " : separator
    for (text = items[first]; first < last;) text = text separator items[++first]
    return text
}
