"""GNU find: `expression` parses the tests and actions, and `walk` applies them to each file."""
