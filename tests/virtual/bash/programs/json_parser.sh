# A recursive-descent JSON reader that flattens a document into paths.
set -euo pipefail
shopt -s extglob
declare -A flat=()
declare -a order=()
src= pos=0
die() { printf 'error at %d: %s\n' "$pos" "$*" >&2; exit 2; }
skip() { while [[ ${src:pos:1} == [[:space:]] ]]; do ((++pos)); done; }
string() {
  local -n out=$1; local c; out=; ((++pos))
  while c=${src:pos++:1}; [[ $c != '"' ]]; do
    [[ $c ]] || die "open string"
    if [[ $c == \\ ]]; then
      case ${c::0}${src:pos++:1} in
        n) c=$'\n' ;; t) c=$'\t' ;;
        u) printf -v c "\\u${src:pos:4}"; let pos+=4 ;;
        *) c=${src:pos-1:1} ;;
      esac
    fi
    out+=$c
  done
}
value() {
  local path=$1 key text; local -i index=0
  skip
  case ${src:pos:1} in
    '{') ((++pos))
      until skip; [[ ${src:pos:1} == \} ]]; do
        string key; skip; [[ ${src:pos++:1} = : ]] || die colon
        value "$path.$key"; skip; [[ ${src:pos:1} != , ]] || pos=$((pos + 1))
      done; : $((pos++)) ;;
    \[) pos=$[pos+1]
      until skip; [ "${src:pos:1}" = ']' ]; do
        value "$path[$((index++))]"; skip; test "${src:pos:1}" != , || ((++pos))
      done; ((++pos)) ;;
    \") string text; flat[$path]=$text order+=("$path") ;;
    *) [[ ${src:pos} =~ ^(-?[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?|true|false|null) ]] || die value
      flat["$path"]=$BASH_REMATCH; order[${#order[@]}]=$path; ((pos += ${#BASH_REMATCH[0]})) ;;
  esac
}
read -r -d '' src <<'EOF' || true
{"name": "caf\u00e9 \"x\"", "tags": ["a b", "*", {"deep": [1, -2.5e3, null]}], "it's": true, "e": ""}
EOF
value ''
for path in "${order[@]}"; do printf '%-22s %q\n' "$path" "${flat[$path]}"; done
echo "${!flat[@]}"
(src='[1, oops]' pos=0; value x) || echo "status $?"
