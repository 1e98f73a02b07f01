"""ripgrep: `walk` picks the files, `search` finds the lines, and the printers show them."""
