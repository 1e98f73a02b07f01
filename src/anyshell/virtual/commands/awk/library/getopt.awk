BEGIN { Optind = Opterr = 1 }

function getopt(count, words, letters, names,    word) {
    if (letters names == "") return -1
    if (_getopt_rest == "") {
        word = words[Optind]
        if (word !~ /^-[^:[:space:]]/ || word == "--") { Optind += word == "--"; return -1 }
        if (word ~ /^--/) return _getopt_long(words, substr(word, 3), names)
        _getopt_rest = substr(word, 2)
    }
    return _getopt_short(words, letters)
}

function _getopt_short(words, letters,    place) {
    Optopt = substr(_getopt_rest, 1, 1)
    _getopt_rest = substr(_getopt_rest, 2)
    place = index(letters, Optopt)
    if (place && substr(letters, place + 1, 1) == ":") {
        Optarg = _getopt_rest == "" ? words[++Optind] : _getopt_rest
        _getopt_rest = ""
    } else if (place) Optarg = ""
    if (_getopt_rest == "") Optind++
    return place ? Optopt : _getopt_unknown()
}

function _getopt_long(words, given, names,    equals) {
    equals = index(given, "=")
    Optopt = equals ? substr(given, 1, equals - 1) : given
    Optind++
    if (index("," names ",", "," Optopt ":,")) Optarg = equals ? substr(given, equals + 1) : words[Optind++]
    else if (index("," names ",", "," Optopt ",")) Optarg = ""
    else return _getopt_unknown()
    return Optopt
}

function _getopt_unknown() {
    if (Opterr) print Optopt " -- invalid option" > "/dev/stderr"
    return "?"
}
