#!/usr/bin/env bash
# A command-line tool with options, configuration, logging, clean-up and parallel jobs.
set -Eeuo pipefail
IFS=$'\n\t'
readonly NAME=${0##*/} HERE="$(cd -- "$(dirname -- "${BASH_SOURCE[0]}")" &>/dev/null && pwd -P)"
declare -rA LEVELS=([debug]=0 [info]=1 [warn]=2)
declare -A config
log() { local level=$1; shift; ((${LEVELS[$level]} >= ${LEVELS[${LEVEL:-info}]})) || return 0
  printf '[%-5s] %s:%s %s\n' "${level^^}" "${FUNCNAME[1]}" "${BASH_LINENO[0]}" "$*" >&3; }
trace() { local i=0 line function file
  while IFS=' ' read -r line function file < <(caller $i); do echo "  at $function ($file:$line)"; i=$((i + 1)); done; }
usage() { sed -n '2s/^# //p' "$0"; cat <<-EOF
	usage: $NAME [-v] [-j N] [--name=NAME] FILE...
	in ${HERE}
	EOF
}
load() {
  local line section=
  while IFS= read -r line || [[ -n $line ]]; do
    line=${line%$'\r'}; line=${line%%[;#]*}
    [[ $line =~ ^[[:space:]]*$ ]] && continue
    if [[ $line =~ ^\[(.+)\]$ ]]; then section=${BASH_REMATCH[1]}
    elif [[ $line =~ ^\ *([^=\ ]+)\ *=\ *(.*[^\ ]) ]]; then config[$section.${BASH_REMATCH[1]}]=${BASH_REMATCH[2]//\"}
    else log warn "cannot read: $line"; fi
  done <"$1"
}
render() { local text=$1; while [[ $text =~ \{\{([a-z.]+)\}\} ]]; do
  text=${text/"$BASH_REMATCH"/"${config[${BASH_REMATCH[1]}]:-?}"}; done; printf '%s\n' "$text"; }
retry() { local -i tries=0; until "$@"; do ((++tries < 3)) || return; log info "retry $tries"; done; }
flaky() { echo >>"$work/count"; (($(wc -l <"$work/count") > 2)); }
main() {
  local jobs=1 name=; local -a files=()
  while (($#)); do
    case $1 in
      -h | --help) usage ;;
      -v) LEVEL=debug ;;
      -j) jobs=${2:?needs a number}; shift ;;
      --name=?*) name=${1#*=} ;;
      --) shift; files+=("$@"); break ;;
      -??*) set -- "${1:0:2}" "-${1:2}" "${@:2}"; continue ;;
      *) files+=("$1") ;;
    esac
    shift
  done
  log debug "jobs=$jobs name=$name files=${files[*]@Q}"
  work=$(mktemp -d); trap 'rm -rf "$work"; echo "cleaned, status $?"' EXIT
  printf '[db]\r\nhost = "a & b" ; note\n\nbad line\n[app]\nport=80' >"$work/ini"
  load "$work/ini"; render 'Host {{db.host}}, port {{app.port}}, {{no.key}}'
  retry flaky
  local file pids=()
  for file in "${files[@]}"; do { sleep 0.01; echo "$file" >"$work/$file.out"; } & pids+=($!); done
  for pid in "${pids[@]}"; do wait "$pid"; done
  while IFS= read -r -d '' file; do echo "made $(<"$file")"; done < <(find "$work" -name '*.out' -print0 | sort -z)
  mapfile -t keys < <(printf '%s\n' "${!config[@]}" | sort); declare -p keys
  step() { grep -q missing "$work/ini"; }
  step
  echo unreachable
}
exec 3>&1
trap 'echo "failed with $?: $BASH_COMMAND"; trace' ERR
[[ ${BASH_SOURCE[0]} != "$0" ]] || main -hv -j 2 --name=x 'a b' -- -c
