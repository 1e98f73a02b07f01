"""Runs interpreters that were compiled to WebAssembly as processes of the kernel."""
