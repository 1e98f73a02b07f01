# The program defines zerofile(), which is told the name and the position of each empty file.
ENDFILE { if (!FNR) zerofile(FILENAME, ARGIND) }
