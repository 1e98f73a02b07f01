"""The jq language, which jq and yq run and whose JSON values xan uses too."""
