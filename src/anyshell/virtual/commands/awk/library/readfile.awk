function readfile(path,    separator, piece, whole) {
    separator = RS
    RS = "\n"
    while ((getline piece < path) > 0) whole = whole piece RT
    RS = separator
    close(path)
    return whole
}
