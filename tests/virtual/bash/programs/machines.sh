# Interpreters: a stack language, Brainfuck, objects made with eval, and a tiny test runner.
declare -a stack; declare -A words
pop() { ((${#stack[@]})) || { echo underflow >&2; return 1; }; printf -v "$1" %s "${stack[-1]}"; unset 'stack[-1]'; }
forth() {
  local - word a b; set -f
  set -- ${1,,}
  while word=$1; shift; do
    if [[ -v words[$word] ]]; then forth "${words[$word]}" || return; continue; fi
    case $word in
      :) a=$1 b=; while shift; [ "$1" != ";" ]; do b+=" $1"; done; shift; words[$a]=$b ;;
      [-+*/]) pop b && pop a && stack+=($((a $word b))) || return ;;
      dup) stack+=("${stack[@]: -1}") ;;
      swap) pop b && pop a && stack+=($b $a) ;;
      *[!0-9]*) echo "unknown $word"; return 2 ;;
      *) stack[${#stack[*]}]=$word
    esac
  done
  return 0
}
forth ': SQUARE dup * ; 3 square 4 square + 2 swap -'; echo "${stack[*]}"; forth '+ +'; echo $?; forth x

program='++++++++[>++++++++<-]>+.+.+.>++++++++++.' code=
while read -rn1 op; do
  case $op in
    [+-]) code+="((tape[at]$op$op));" ;;
    '>') code+='((at++));' ;; '<') code+='((at--));' ;;
    '[') code+='while ((tape[at])); do ' ;; ']') code+='done;' ;;
    .) code+='printf "\\$(printf %03o ${tape[at]})";' ;;
  esac
done <<< "$program"
eval "$code"

Stack() {
  local self=$1 method
  declare -ga "${self}_items=()"
  for method in $(compgen -A function Stack::); do eval "$self.${method#*::}() { $method $self \"\$@\"; }"; done
}
Stack::push() { eval "$1_items+=(\"\${@:2}\")"; }
Stack::show() { local all="$1_items[@]"; printf '(%s)' "${!all}"; echo; }
Stack s; s.push 'a b' '$c' ''; s.show
eval "$(declare -f s.show | sed '1s/s.show/old_show/')"; old_show

test_trim() { local s='  x y '; read -r s <<< "$s"; [[ $s == 'x y' ]]; }
test_rot13() { [ "$(tr A-Za-z N-ZA-Mn-za-m <<< Hello)" = Uryyb ]; }
test_failing() { echo detail; false; echo never; }
test_luhn() { local n=${1:-4539319503436467} sum=0 i map=(0 2 4 6 8 1 3 5 7 9)
  for ((i = ${#n} - 1; i >= 0; i--)); do ((sum += (${#n} - i) % 2 ? ${n:i:1} : map[${n:i:1}])); done; ! ((sum % 10)); }
declare -F | while read -r _ _ name; do
  [[ $name = test_* ]] || continue
  output=$(set -e; $name 2>&1); status=$?
  printf '%s %.*s %s\n' "$name" $((20 - ${#name})) "$(printf '.%.0s' {1..20})" "${output:-ok}/$status"
done

fifo=$(mktemp -u); mkfifo "$fifo"; exec {slots}<>"$fifo"; rm "$fifo"; printf '\n\n' >&$slots
for i in 1 2 3 4; do read -u $slots; { echo "job $i"; echo >&$slots; } & done | sort; wait
printf -v line '%*s' 12 ''; echo "${line// /─}"; printf '%b\n' '\e[1mbold\e[0m' "\x41\0102"
printf "%'d %s\n" 1234567 "$(printf '%(%F)T' 0)"; x=1234567; while [[ $x =~ ([0-9]+)([0-9]{3}) ]]; do x=${x/$BASH_REMATCH/${BASH_REMATCH[1]},${BASH_REMATCH[2]}}; done; echo $x
