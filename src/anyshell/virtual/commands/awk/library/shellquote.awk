function shell_quote(text) {
    gsub(/'/, "'\"'\"'", text)
    return text == "" ? "\"\"" : "'" text "'"
}
