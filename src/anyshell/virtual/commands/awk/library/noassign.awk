BEGIN {
    if (No_command_assign)
        for (_noassign_at = 1; _noassign_at < ARGC; _noassign_at++)
            sub(/^[[:alpha:]_][[:alnum:]_]*=/, "./&", ARGV[_noassign_at])
}
