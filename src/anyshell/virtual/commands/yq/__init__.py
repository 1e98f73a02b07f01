"""yq: the jq engine with another dialect, over YAML, TOML, XML, CSV and properties."""
