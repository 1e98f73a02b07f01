# Sorting, searching, big numbers and grids, in the styles that people write them.
qsort() {
  local pivot i smaller=() larger=()
  sorted=()
  (($# == 0)) && return 0
  pivot=$1; shift
  for i; do if [[ $i -lt $pivot ]]; then smaller+=("$i"); else larger+=("$i"); fi; done
  qsort "${smaller[@]}"; smaller=("${sorted[@]}")
  qsort "${larger[@]}"; larger=("${sorted[@]}")
  sorted=("${smaller[@]}" "$pivot" "${larger[@]}")
}
RANDOM=7; for n in {1..25}; do list[n]=$((RANDOM % 200 - 50)); done
qsort "${list[@]}"; (IFS=,; echo "${sorted[*]}")

function permute {
  [ -z "$1" ] && { echo -n "$2 "; return; }
  typeset i
  for ((i = 0; i < ${#1}; i++)); do permute "${1:0:i}${1:i+1}" "$2${1:$i:1}"; done
}
permute abcd; echo

digits=(1)
for k in `seq 2 30`; do
  carry=0
  for d in ${!digits[*]}; do (( t = digits[d] * k + carry, digits[d] = t % 10, carry = t / 10 )); done
  while ((carry)); do digits+=($((carry % 10))); ((carry /= 10)); done
done
printf %s "${digits[@]}" $'\n' | rev | tr -d '\n'; echo

distance() {
  local -i i j; local -A d
  for ((i = 0; i <= ${#1}; i++)); do d[$i,0]=$i; done
  for j in $(eval echo {0..${#2}}); do d[0,$j]=$j; done
  for ((i = 1; i <= ${#1}; ++i)) { for ((j = 1; j <= ${#2}; ++j)) {
    [[ ${1:i-1:1} = "${2:j-1:1}" ]]; cost=$?
    a=$((d[$((i-1)),$j] + 1)) b=$((${d[$i,$((j-1))]} + 1)) c=$((d["$((i-1)),$((j-1))"] + cost))
    d[$i,$j]=$((a < b ? (a < c ? a : c) : b < c ? b : c))
  }; }
  return ${d[${#1},${#2}]}
}
distance kitten sitting; echo "distance $?"

grid=('.#...' '..#..' '###..' '.....' '.....')
for generation in 1 2 3 4; do
  next=()
  for y in "${!grid[@]}"; do
    row=
    for ((x = 0; x < ${#grid}; x++)); do
      near=
      for offset in {-1..1},{-1..1}; do
        IFS=, read dy dx <<< "$offset"
        ((dx || dy)) && near+=${grid[(y + dy) % 5]:(x + dx) % 5:1}
      done
      near=${near//[^#]}
      case ${grid[y]:x:1}${#near} in ?3 | '#2') row+=\# ;; *) row+=. ;; esac
    done
    next+=($row)
  done
  grid=("${next[@]}")
done
printf '%s\n' "${grid[@]}"

roman() {
  local n=$1 pair out
  for pair in 1000:M 900:CM 500:D 400:CD 100:C 90:XC 50:L 40:XL 10:X 9:IX 5:V 4:IV 1:I; do
    while [ $n -ge ${pair%:*} ]; do out=$out${pair#*:}; n=`expr $n - ${pair%:*}`; done
  done
  echo $out
}
roman 1994
bits=({0,1}{0,1}{0,1}{0,1}); echo ${bits[11]} $((2#${bits[11]}))
gcd() (( $2 ? ( r = $1 % $2, 1 ) : 0 )); a=1071 b=462; while gcd $a $b; do a=$b b=$r; done; echo $a
hanoi() { (($1)) || return 0; hanoi $(($1-1)) $2 $4 $3; moves+=("$2$3"); hanoi $(($1-1)) $4 $3 $2; }
hanoi 4 a b c; echo "${#moves[*]}: ${moves[*]: -4}"
fib='n < 2 ? n : (n -= 1, t = fib, n -= 1, s[d++] = t, t = fib + s[--d], n += 2, t)'; n=10 d=0; echo $((fib))
