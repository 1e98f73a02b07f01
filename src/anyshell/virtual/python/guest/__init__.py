"""Code that runs inside the interpreter, where the build installs it as the package `_sandbox`."""
