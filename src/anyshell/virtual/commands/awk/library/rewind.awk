function rewind(    at) {
    for (at = ARGC++; at > ARGIND; at--) ARGV[at] = ARGV[at - 1]
    nextfile
}
