function isnumeric(value,    kind) {
    if ((kind = typeof(value)) != "string") return kind == "number" || kind == "strnum"
    return value ~ /^[[:space:]]*[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]+)?[[:space:]]*$/
}
