function ctime(seconds) { return strftime("%a %b %e %H:%M:%S %Z %Y", seconds == 0 ? systime() : seconds) }
