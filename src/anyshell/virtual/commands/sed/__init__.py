"""GNU sed: `script` parses, `machine` runs line by line, and `runs` takes many lines at once."""
