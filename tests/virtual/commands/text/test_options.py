"""Each program's manual, option by option, beside the real program."""

# ruff: noqa: E501 (a script is one line)

import pytest

from anyshell.virtual.commands.text import PROGRAMS
from tests.oracle import ours
from tests.oracle.case_files import name_of
from tests.oracle.text_files import assert_all_same

CASES = {
    "cat": r"""
cat n nope dir 'a b' ''
cat -n unended unended empty crlf; cat -b unended blank words; cat -s blank blank words blank
cat -A binary crlf; cat -e words; cat -t words; cat -E crlf; cat -T words; cat -u n; cat -nsE blank
echo x | cat - unended -
cp n self; cat self >> self; cat empty self > self
cat n > /dev/full
""",
    "head": r"""
head n; head -3 n; head -n -22 n; head -c 5 n; head -c -60 n; head -n0 n; head -n -0 unended
head -2 n nope dir unended - ; head -qn1 n csv; head -vn1 n; head -5c n; head -1k n; head -2v n
head -n 1K n; head -c 1kB n; head -n +2 n; head --lines=-1 unended; cat n | head -n -23
head -n x n; head -c 1x n; head -n 99999999999999999999999 n; head -n '' n; head -2x n; head n -2
{ head -1; head -c 2; head -n -20; cat; } < n; cat n | { head -1; cat; }
printf 'a\0b\0c' | head -z -n2; yes | head -c 3
""",
    "tail": r"""
tail n; tail -3 n; tail -n +23 n; tail +24 n; tail -c 5 n; tail -c +60 n; tail -n0 n; tail -n +0 csv
tail -n2 n nope dir unended -; tail -qn1 n csv; tail -vn1 n; tail -5c n; tail -l n; tail -n -2 n
cat n | tail -3; cat unended | tail -1; cat n | tail -c4; cat n | tail -n 99; cat blank | tail -2
tail -2 n csv; tail -n x n; tail -c 1x n; tail n -2; tail --retry -n1 n; tail --pid=1 -n1 n
{ read; tail -n 99; } < csv; printf 'a\0b\0c' | tail -z -n2; echo piped | tail -f
tail -s x n; tail -f nope; tail --follow=x n; tail -f -s x n
echo 1 > log; (sleep .1; echo 2 >> log; sleep .1) & tail -s .02 -f --pid=$! log
echo 1 > log; (sleep .4; echo 2 >> log) & timeout 1 tail -f log unended
(sleep .4; echo 1 > new; mv new late) & timeout 1 tail -s .02 -F late
tail -f n | head -1
""",
    "wc": r"""
wc n; wc -l n; wc < n; cat n | wc; cat n | wc -l; wc -l n csv; wc -c n; wc -lw n; wc -L words wide
wc nope n dir; wc -l nope; wc dir; wc - n < csv; wc -mc wide; LC_ALL=C wc -mwL wide; wc 'a b' ''; wc -c < n; wc /dev/null
printf 'n\0csv\0' > list; wc --files0-from=list; cat list | wc -l --files0-from=-; wc --files0-from=list n
printf 'a\001b \001 \302\205 x\342\200\203y\342\200\250z' | wc -wmL
""",
    "sort": r"""
sort words; sort -r words; sort -u words; sort -f words; sort -fu words; sort -b words; sort -d words
sort -k2n words; sort -k2,2nr -k1,1 words; sort -s -k3,3 words; sort -t, -k3h csv; sort -t, -k2,2 -u csv
sort +1 -2 words; sort +1n words; sort --sort=numeric n; sort -S 1M -T /tmp --parallel=2 csv
sort -c words; sort -C words; sort -cn n; sort -cu left; sort -cu -k1,1 left; sort --check=quiet n
sort -m left right; sort -mu -k1,1 left right; sort -m words csv; sort -mr -k2n words n
cp words w; sort -o w w; cat w; sort -o dir/no/x w; sort -o a -o b w; sort -co x w; sort -c w w
sort nope; sort dir; sort n nope; sort -c nope; sort -k0 n; sort -k1.0 n; sort -k1x n; sort -k, n; sort -k1,x n
sort -t ab n; sort -t '' n; sort -t, -t: n; sort -t '\t' n; sort -nh n; sort -k1gM n; sort -dn n; sort -S x n
printf 'b\n1\0a\n2\0' | sort -z -k2r; printf 'n\0csv' | sort --files0-from=-; sort --files0-from=empty
printf '%s\n' dec Jan ' feb' x MARCH | sort -M; sort -R --random-source=prose words
printf '%s\n' 1e3 -inf nan x 0x10 1e-2 +5 inf '' .5 1e400 1e401 | sort -g
printf '%s\n' 12345678901234567891 12345678901234567890 -0 0 .0 - 1e3 +4 1,000 0.10000000000000000001 0.1 | sort -ns
printf '%s\n' a-1.10.tar.gz a-1.9.tar.gz a~1 a .b . .. 1.0rc1 1.0 1.00 v2 V10 a.b a0 '' .a.b x.1~ | sort -V
""",
    "uniq": r"""
sort words | uniq -c; uniq -d unended; uniq -u unended; uniq -du unended; uniq -cd blank; uniq -D blank
sort -f words | uniq -ic -w3; uniq -f1 -c left; uniq -s1 -w1 -c left; uniq -1 words; uniq +2 -c n
for how in none prepend separate; do uniq -w1 --all-repeated=$how n; done; uniq -w1 -Du n
for how in prepend append separate both; do uniq -w1 --group=$how right; done; uniq --group empty
uniq unended out; cat out; uniq a b c; uniq nope; uniq dir; uniq -f x n; uniq -cD n; uniq --group -c n
printf 'a\0a\0b' | uniq -zc
""",
    "cut": r"""
cut -d, -f2 csv; cut -d, -f3,1 csv; cut -d, -f2- csv; cut -d, -sf-2 csv; cut -d, --complement -f2 csv
cut -c2-4 csv; cut -b1,3- csv; cut -c1-2,3,5-6 --output-delimiter=: csv; cut --complement -c1- csv
cut -d, -f1,3 --output-delimiter=' | ' csv; cut -f2 words; cut -d '' -f1 binary; cut -d$'\n' -f2,3 n
cut n; cut -f0 n; cut -c0 n; cut -f3-1 n; cut -f- n; cut -fx n; cut -c1,a n; cut -f1-2-3 n; cut -f1, n
cut -d ab -f1 n; cut -d, -c1 n; cut -s -c1 n; cut -f1 -c1 n; cut -f1 nope dir; cut -f 99999999999999999999 n
printf 'a,b\0c,d' | cut -zd, -f2; cut -d, -f '1 3' csv; cut -d, --complement -f1- csv
""",
    "tr": r"""
tr a-z A-Z < words; tr -d 'aeiou\n' < words; tr -s ' p' < words; tr -cs '[:alpha:]' '\n' < words
tr '[:upper:][:lower:]' '[:lower:][:upper:]' < words; tr -cd '[:digit:]' < words; tr -ds a p < words
tr a-e 'x[y*]z' < words; tr a-e '[x*2]y' < words; tr -t a-e xy < words; tr '[=a=]\160' '\\-' < words
tr '[a-z]' '[A-Z]' < words; tr -s '[:space:]' < words; tr -c a _ < words; tr 'a-' '12' < words; tr é e < wide
tr -s '\0-\377' < binary; tr -d '[:print:]' < binary; tr '[:punct:]' '[.*]' < binary; tr aa xy < words
tr; tr a; tr -d a b; tr a b c; tr -ds a; tr z-a x; tr '[:x:]' y; tr a ''; tr a '[:digit:]'; tr a-z '[:upper:]'
tr '[a*]' x; tr a '[x*][y*]'; tr a '[x*y]'; tr 'a\' x; tr a '[=b=]'; tr -c '[:alpha:]' ab; tr '[::]' x
tr '[:' x < words; tr -d '[:digit:]-' < words; tr -- '-a' '_A' < words; tr -d '[]' < binary; tr '\n' ' ' < n
""",
    "nl": r"""
nl words; nl -ba words unended crlf; nl -bn csv; nl -bp'^a' words; nl -nln -w3 -s': ' csv; nl -nrz -v-2 -i3 csv
nl -ba -l2 blank; nl -ba -s% -i0 csv; nl nope csv dir; nl -ba -d '' csv
printf '%s\n' a '\:\:\:' h '\:\:' b '' '\:' f > paged; nl paged; nl -ha -fa -p paged; nl -ba paged; nl -d@ paged
nl -bx n; nl -nx n; nl -w0 n; nl -vx n; nl -ix n; nl -l0 n; nl -bp'\(' n
""",
    "seq": r"""
seq 3; seq 2 4; seq 10 -3 1; seq 0; seq -1 1; seq -s, 5; seq -w 8 11; seq -w -2 2; seq -s '' 3; seq 5 1
seq 0 .1 .5; seq 1 .5 2; seq -w 0 2.5 10; seq 1.50 2; seq 1 2.5; seq 1e2 1e2 3e2; seq -w .5 1.5; seq 1e-2 .02
seq -f '%03g' 3; seq -f 'x%.2fy%%' 0 .125 .5; seq -f %e 2; seq -f %g 999999 1000001; seq -f %.1f 0 .05 .5
seq 99999999999999999999 100000000000000000001; seq 0x10 0x12; seq inf | head -2; seq -w 001 3; seq -s -1 2
seq; seq 1 2 3 4; seq x; seq 1 0 2; seq nan; seq -f %d 1; seq -f x 1; seq -f %g%g 1; seq -f % 1; seq -wf %g 1
seq 995 12345 | md5sum; seq -s% 0 7000 | md5sum; seq -w 1 3 40000 | md5sum; seq -- -2 -1; seq 3 -s,; seq -.5 .5
seq -w 1 -1 -10; seq -w 9.5 10; seq 1. 2; seq +1 +2; seq -w 1e1 11
""",
    "tee yes echo": r"""
echo a | tee t1 t2; echo b | tee -a t1 dir no/x; cat t1 t2; echo c | tee /dev/stderr /dev/full -; cat ./-
yes | head -2; yes a b | head -2; yes '' | head -1; seq 99999 | tee -p big | head -1; wc -l big
env echo -e 'a\tb\101\0101\x41\e\q\u00e9\c' x; env echo -n -E 'a\n'; env echo -- -n; env echo -nx; env echo
env printf '%s-%05d %q %b\n' a 1 "it's" 'x\n' b; env printf; env printf x y; env printf %d 1x; env printf %5b x
env printf '%q\n' '' 'a b' a:b '~' 'a~' '#' $'\n' é = '{' '{a}'; env printf '\u00e9\x'; env printf '%*.*f|' -8 2 2.675
""",
    "md5sum": r"""
for sum in md5 sha1 sha224 sha256 sha384 sha512 b2; do ${sum}sum n - nope dir; ${sum}sum --tag -z n; done
md5sum -b n; b2sum -l 64 n; b2sum -l 64 --tag n | b2sum -c; b2sum -l 7 n; b2sum -l 520 n; md5sum --quiet n
cp n 'x\y'; md5sum n 'x\y' 'a b' | tee sums | md5sum -c; echo junk >> sums; md5sum -cw sums; md5sum -c --strict sums
md5sum n csv | sed 's/csv/left/; $a00000000000000000000000000000000  nope' > sums; md5sum -c sums; md5sum -c --quiet sums
md5sum -c --status sums; md5sum -c --ignore-missing sums; md5sum -c n; sha1sum -c sums; md5sum -c nope; md5sum -c --tag
sha256sum n | sed 's/$/\r/' | sha256sum -c; sha256sum n | tr -s ' ' | sha256sum -c -; md5sum --tag -t n
cksum n empty binary; cksum < n; cksum -a md5 n; cksum -a sha1 --untagged n; cksum -a sha256 n | cksum -c; cksum -a bsd n
sum n; sum < binary; sum -s n binary; cksum -a sysv n; cksum -l 8 n; cksum -ca crc n
shasum n; shasum -a 256 n | tee sums; shasum -c sums; shasum -a 512 --tag n | shasum -c
""",
    "od": r"""
od csv; od -c binary; od -a binary; od -An -tx1 csv; od -Ax -tx1z -v binary; od -Ad -td1 -tu2 -to4 -tx8 csv
od -bcdx csv; od -ilsf csv; od -tfD -tfF binary; od -w4 -c csv; od -w -tx1 csv; od -w3 -tx2 csv; od --endian=big -x csv
od -j5 -N7 -c csv n; od -j 0x10 -N 010 -c n; od -j999 n; od -N0 n; od empty; od nope; od nope n; od dir; od n +20
od -S3 binary; od --strings -Ad binary; od -tx3 n; od -tq n; od -Aq n; od -jx n; od -tcz -tx2z unended; od -tdC -tuL -txS n
""",
    "paste": r"""
paste left right csv; paste -d, left unended empty; paste -d ',\n\0' n n n n; paste - - - < n; paste - left - < csv
paste -s left empty unended; paste -sd+ n; paste -sd ',;' n csv; paste -d '' left right; paste -d% left left
paste left nope; paste -s nope left; paste -d '\' n; printf 'a\0b' | paste -zs; paste empty empty
""",
    "join": r"""
join left right; join -a1 -a2 left right; join -v1 left right; join -v2 left right; join -a2 -e- -o auto left right
join -o 2.2,0,1.2 -e NA -a1 left right; join -o 1.1 2.2 left right; join -j2 left left; join -1 2 -2 1 left n
join -t, --header csv csv; join -t, -a1 csv left; join -t '' left left; join -i words words; join crlf crlf
join words left; join --check-order words words; join --nocheck-order words left; echo 'a q ' | join - left
join left; join a b c; join nope left; join -a3 n n; join -1 0 n n; join -o 3.1 n n; join -o 1 n n; join -t ab n n
""",
    "comm": r"""
comm left right; comm -12 left left; comm -3 left right; comm -23 left right; comm --total --output-delimiter=, left right
comm n left; comm --check-order n n; comm --nocheck-order n left; comm unended words; comm - left < right; comm empty left
comm; comm n; comm n n n; comm nope n; comm -z binary binary
""",
    "column": r"""
column -t words; column -ts, csv; column -t -s, -o ' | ' csv; column n; column -x n; column -c 30 n; column words
column -t -N A,B,C -R B words; column -t -N A,B,C -H A -O C words; column -tL words; column -t -l2 right; column -t -R3 words
column -J -s, -N Id,b,c,d -n T csv; column -td -N A words; column -t -s ', ' csv words; column -t -c 12 -T1 words
column -J n; column -N a n; column -tx n; column -c x n; column -t -H Z n; column nope; column -t nope left; column dir
column -t -c 12 -W1 words; column -J -N a words; COLUMNS=20 column n; column -L words; column -t -N A -H - words
""",
    "fold fmt": r"""
fold prose; fold -w20 prose; fold -sw20 prose; fold -bw7 prose; fold -5 words; fold -w1 crlf; seq -s " " 9000 | fold -sw9 | md5sum; fold -w0 n; fold -wx n
fmt prose; fmt -30 prose; fmt -w 40 -g 25 prose; fmt -u prose; fmt -s -w30 prose; fmt -c -w30 prose; fmt -t -w30 prose
fmt -p '#' -w30 prose; fmt -p '# ' -w30 prose; fmt -1 prose; fmt -g 20 prose | wc -w; fmt -w x n; fmt -w 9999 n; fmt nope; fmt -c -9 n
seq 30000 | fmt | tr ' ' '\n' | md5sum; yes 'a rather long line of words, repeated.' | head -4000 | fmt -w 50 | awk 'length >= 50'
""",
    "pr": r"""
pr -D x n; pr -D x -l 20 -h title n; pr -t n; pr -t -3 n; pr -t -3 -a n; pr -t -2 -w 30 prose; pr -tm left right n
pr -tn csv; pr -t -n:3 -N7 csv; pr -t -2 -n n; pr -tmn left right; pr -td csv; pr -t -o4 csv; pr -D x -F -l15 n
pr -t -3 -s, n; pr -t -3 -s n; pr -t -2 -S' | ' n; pr -tm -s, left n; pr -tmJ left right; pr -t -W5 words; pr -t -e4 prose
pr -D x -l15 +2:3 -n n; pr -D x +9 n; pr -t -i4 prose; pr -tv latin1 crlf; pr -tc latin1 crlf; pr -t -2 -l5 n; pr -D x -d -l16 csv
printf 'a\fb\n\f\nc\n' > paged; pr -D x -l14 paged; pr -t paged; pr -T paged; pr -D x -o3 -l14 -2 csv; pr -Dx -m -l14 left right
pr -Dx -l12 -m left; pr nope; pr -r nope; pr -m -2 n; pr -l x n; pr -40 -w 20 n; pr -nxx n; pr -t -5 -s' ' n; pr -ts, -2 -w20 n; pr -at4 -s$'\t' n
""",
    "expand": r"""
expand prose; expand -t4 prose; expand -t 3,14 prose; expand -i prose; expand -4 prose; expand -t 2,/5 prose; expand -t 2,+5 prose
printf 'a\bb\tc\rd\te\n' | expand; expand unended words; expand -t0 n; expand -t 4,2 n; expand -tx n; expand -t 1/2 n
unexpand prose; unexpand -t2 prose; unexpand --first-only -t2 prose; expand prose | unexpand -a; unexpand -2 prose; unexpand -t 2,4 prose
""",
    "rev tac": r"""
rev words wide unended; rev nope dir csv; rev < csv
tac n unended csv; tac -b unended; tac -s, csv; tac -bs, csv; tac -s 'pp' words; tac nope dir; tac -s '' binary
tac -rs '[0-9]' csv; tac -rs '[,.]+' csv; tac -brs '^a' words; tac -rs 'x\|[^x]' left; tac -rs '' n
""",
    "split": r"""
show() { for f in "$@"; do echo "$f: $(tr '\n' ' ' < "$f")"; done; rm -f "$@"; }; declare -f show > show
. ./show; split -l10 n; show x??; split -7 -d n p; show p0*; split -b20 -a3 -x n; show x0*; split -C10 prose; show x??
. ./show; for n in 3 l/4 r/3 l/40; do split -n $n n; show x??; done; split -n 9 -e unended; show x??; split -n 9 unended; show x??
. ./show; split -n 2/3 n; split -n l/2/3 n; split -n r/2/3 unended; split -l2 unended; show x??; split -t, -l4 csv; show x??
. ./show; split --numeric-suffixes=7 --additional-suffix=.t --verbose -l9 n; show x*.t; split -a1 -d -l1 n; show x?; split empty
seq 700 | split -l1; ls x* | tail -52 | head -4; rm x*; seq 95 | split -dl1; ls x* | tail -7; rm x*
split -l10 --filter='echo $FILE $(wc -l)' n; split --filter='exit 3' n; cat n | split -n2; cp n xaa; split xaa; rm xaa
split -l0 n; split -bx n; split -l1 -b1 n; split -n0 n; split -n 4/3 n; split nope; split n a b; split -n 99 -a1 n; split -t ab n
. ./show; for cut in 5 '5 {2}' '/1/ {*}' '/5/+1 /2/-1' '%10% /15/' '/1/ {1} 20' 25; do csplit n $cut; show xx*; done
. ./show; csplit -sz -f p -n3 n /1/; show p0*; csplit -b '%x.t' --suppress-matched n /0/ '{*}'; show xx*; csplit -k n 10 '{5}'; show xx*
csplit n /x/; csplit n 26; csplit n 5 3; csplit n 0; csplit n x; csplit n /x; csplit n /1/x; csplit n; csplit nope 1; csplit n /2/-5; ls xx*
csplit n '/1/' '{20}'; csplit n 1 '{x}'; csplit -b x n 1; csplit -b %s n 1; csplit n %x%; csplit n /25/+3; csplit empty 1; csplit n 3 3; rm xx*
""",
    "shuf tsort": r"""
shuf n | sort -n; shuf -n3 n | wc -l; shuf -i 5-9 | sort; shuf -e a b | sort; shuf -rn4 -e x; shuf -n0 n; shuf empty; shuf -i 1-0
for how in n '-n5 n' '-i 1-1000000000 -n3' '-rn9 csv' '-e a b c' '-z binary'; do shuf --random-source=prose $how; done
cat n | shuf -n4 --random-source=prose; shuf --random-source=<(yes) n; shuf --random-source=empty n; cp n s; shuf -o s s; wc s
shuf -i 5 ; shuf -i 5-1; shuf -i a-b; shuf -nx n; shuf -e -i 1-2; shuf n n; shuf -r empty; shuf nope; shuf -i 1-2 n
echo a b b c a d x x d c | tsort; echo a b b c c a c d e f f e | tsort; echo a | tsort; tsort empty; tsort nope; tsort n n
""",
    "numfmt": r"""
for to in si iec iec-i; do numfmt --to=$to 0 999 1000 1023 1024 1100 9999 10001 999999 1048575 123456789012 1.5; done
numfmt --from=si 1K 1.5M; numfmt --from=iec 1K 2.7G; numfmt --from=auto 1K 1Ki; numfmt --from=iec-i 1Mi; numfmt 1.50 007 -- -3
for way in up down from-zero towards-zero nearest; do numfmt --round=$way --to=si -- 1250 -1250 1449; done
numfmt --padding=8 --to=si 5000; numfmt --padding=-8 --suffix=B 5 6B; numfmt --format='<%08.2f>' 3.14159; numfmt --format=%-6f --to=iec 2048
numfmt --to-unit=1024 5000; numfmt --from-unit=Ki --to=iec 4096; numfmt --from-unit=K 2; numfmt --grouping 1234567; numfmt --format %.3f --to=si 1234 12
numfmt --field=2 --invalid=ignore --to=si < words; numfmt -d, --header --field=3 --from=iec --invalid=warn < csv; echo ' 1000  20000 x ' | numfmt --field=-2 --to=si
numfmt x; numfmt 1K; numfmt 1x; numfmt --from=si 1Kx; numfmt --from=iec-i 1K; numfmt 1. ; numfmt --invalid=fail x 1; numfmt 99999999999999999999; numfmt ''
numfmt --format=x 1; numfmt --format=%d 1; numfmt --padding=0 1; numfmt --to=x 1; numfmt --header=0; numfmt --to-unit=0 1; numfmt --from=iec-i 5
""",
    "iconv": r"""
iconv -f latin1 -t utf-8 latin1; iconv -f ISO-8859-1 -t UTF-16LE latin1; iconv -f WINDOWS-1252 latin1; iconv -t utf-16 wide | iconv -f utf-16
iconv -t ascii wide; iconv -c -t ascii wide; iconv -t ascii//IGNORE wide; iconv latin1; iconv -c latin1; iconv -t latin1 wide; iconv -t UCS-2 csv
echo 'é € ß “x” — ñ … Œ 日 ½ © → ø ł ™ • ×' | iconv -t ASCII//TRANSLIT; printf 'a\303' | iconv; iconv nope dir; iconv -t utf32 -o out bom; cat out
""",
    "strings": r"""
strings binary; strings -n 10 binary words; strings -2 -f -tx csv; strings -o -w prose; strings -eS latin1; strings -s, words
iconv -t utf-16le words | strings -el -td; strings nope dir; strings -n0 n
""",
    "xxd": r"""
xxd csv; xxd -g1 -c8 -u csv; xxd -p binary; xxd -ps -c0 csv; xxd -b csv; xxd -e csv; xxd -i csv; xxd -i -C -u 'a b'; xxd -i < csv
xxd -s 5 -l 9 csv; xxd -s -4 csv; xxd -o 16 -d csv; xxd -g0 csv; xxd -g3 csv; xxd -cols 5 -len 7 csv; xxd -i -n x empty; cat n | xxd -s 50
for size in 16 32 48 64 80; do head -c $size /dev/zero | xxd -a; { head -c $size /dev/zero; echo x; } | xxd -a; done
xxd binary | xxd -r; xxd -p binary | xxd -r -p; echo '41 4 2 0x43' | xxd -r -p; echo '4: 4142  CD' | xxd -r; xxd -c4 csv | xxd -r -c4
cp n p; echo '2: 5858' | xxd -r - p; head -3 p; xxd csv out; cat out; xxd nope; xxd -s -999 n; xxd -c 999 n
""",
    "hexdump": r"""
hexdump csv; hexdump -C binary; hd csv; hexdump -b csv; hexdump -c binary; hexdump -d -o -x csv; hexdump -Cv -s 250 -n 50 binary
hexdump -e '16/1 "%02x " "\n"' csv; hexdump -ve '1/1 "%02X"' csv; hexdump -e '"%06_ad: " 2/4 "%11d " "\n"' -e '8/1 "%_u " "\n"' binary
hexdump -n4 -e '"%u\n"' csv; hexdump -e '/1 "%c"' -v csv; hexdump -e '1/8 "%g\n"' csv; hexdump -e '"%.4s|"' csv; hexdump -s 999 n
hexdump -e x n; hexdump -e '"%y"' n; hexdump -e '1/3 "%d"' n; hexdump nope; hexdump nope csv; hexdump -n x n; hexdump -C empty
""",
    "base64": r"""
base64 binary; base64 -w0 csv; base64 -w 10 csv; base32 binary; base64 binary | base64 -d; base32 binary | base32 -d; base64 empty
for kind in base64url base32hex base16 base2msbf base2lsbf; do basenc --$kind binary | tee coded; basenc -d --$kind coded; done
head -c 40 binary | basenc --z85 | tee coded; basenc -d --z85 coded; basenc n; base64 n n; base64 nope; base64 dir; base64 -wx n
for text in YQ YWI YQ= YQ==YQ== 'YW Jj' 'YWJj!' Y ==== YQ=a $'YWJj\r'; do echo "$text" | base64 -d; echo " $?"; done; echo 'YW*Jj' | base64 -di
""",
    "dos2unix": r"""
cp crlf c; dos2unix c binary nope dir; cat c; unix2dos c; cat c; dos2unix < bom; unix2dos < bom; dos2unix -b < bom; unix2dos -m < csv
dos2unix -n crlf c bom d; cat c d; dos2unix -q nope; dos2unix -f < binary; dos2unix -l < crlf; unix2mac < csv | mac2unix; dos2unix -7 < latin1
dos2unix -i crlf bom binary; dos2unix -ih crlf; dos2unix -ic crlf csv; unix2dos -ic crlf csv; dos2unix -idu < crlf; dos2unix -n crlf
iconv -t utf-16 crlf > u; dos2unix -u < u; dos2unix u; cat u; ln -s c link; dos2unix link; chmod 751 c; dos2unix -k c; stat -c %a c
""",
    "colrm less more envsubst": r"""
colrm 3 < words; colrm 2 4 < words; colrm 2 4 < wide; colrm < csv; colrm 4 10 < prose; colrm x
less csv nope dir left; less -N -x 4 +G csv; cat csv | less -R; more csv left; cat csv | more; more nope dir
export A=1 B='x y'; echo '$A ${B} $C $$A ${A:-x} $ ${A $1 $A_' | tee t | envsubst; envsubst '$B' < t; envsubst -v '$A ${B}'; envsubst a b
""",
}


@pytest.mark.parametrize(
    "script",
    [
        pytest.param(script, id=name_of(programs, script))
        for programs, scripts in CASES.items()
        for script in scripts.strip().split("\n")
    ],
)
def test_manual(script):
    assert_all_same([script])


@pytest.mark.parametrize("name", PROGRAMS)
def test_help(name):
    assert ours(f"/usr/bin/{name} --help").stdout.startswith(f"Usage: {name} ".encode())
