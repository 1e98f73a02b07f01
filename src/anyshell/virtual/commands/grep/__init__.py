"""GNU grep: `plan` reads the options, `search` goes through the files, and `output` prints."""
