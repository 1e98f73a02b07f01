function chr(code) { return sprintf("%c", code + 0) }

function ord(text,    code) {
    if (!length(_ord_codes)) for (code = 0; code < 256; code++) _ord_codes[chr(code)] = code
    return _ord_codes[substr(text, 1, 1)]
}
