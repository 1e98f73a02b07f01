BEGINFILE { if (ERRNO) nextfile }
