"""Commands for structured data: JSON, YAML and its kin, and tables."""

PROGRAMS = {"jq": "jq.command:jq", "xan": "xan.command:xan", "yq": "yq.command:yq"}
