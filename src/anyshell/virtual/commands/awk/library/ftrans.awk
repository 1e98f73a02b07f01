# The program defines beginfile() and endfile(). An empty file gets neither call.
FNR == 1 { if (_ftrans_files++) endfile(_ftrans_name); beginfile(_ftrans_name = FILENAME) }
END { endfile(FILENAME) }
