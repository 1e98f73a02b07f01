"""One module for each agent framework. Each only translates the tools and the sandbox."""
