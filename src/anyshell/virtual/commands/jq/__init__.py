"""The jq language: parser, compiler to closures, builtins, JSON input and output."""
