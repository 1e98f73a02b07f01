function assert(holds, message) {
    if (holds) return
    print FILENAME ":" FNR ": assertion failed: " message > "/dev/stderr"
    exit _assert_exit = 1
}
END { if (_assert_exit) exit 1 }
