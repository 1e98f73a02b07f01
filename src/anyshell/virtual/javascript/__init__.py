"""JavaScript on QuickJS, compiled to WebAssembly, with the everyday parts of Node's library."""

PROGRAMS = {"node": "programs:node", "js-exec": "programs:js_exec"}
