# Fields and records
awk '{print $2, $1; print NF, NR, FNR, FILENAME}' t
awk '{print $NF, $(NF-1), $0}' t
awk '{$2="X"; print; $7="y"; print; print NF; NF=2; print; $0="p q r"; print $3, NF}' t
awk -F, -v OFS='|' '{$1=$1}1' c
awk -F, 'NR>1{s+=$3; n[$2]++} END{print s, s/NR; for(k in n) print k, n[k]}' c
awk -F'[,e]+' '{print NF, $2}' c; awk -F'\t' '{print NF}' t; awk -F '' '{print NF, $2}' t; awk -F'|' '{print NF}' t
awk 'END{print $0, NF, NR, FILENAME, $1}' t c
awk 'NR==2{exit 3} END{print $0, NR, FNR}' t; echo $?
awk '$2>15{exit} END{print $0, NR, FNR}' t
awk 'FNR==2{nextfile} {print FILENAME, $1} END{print NR}' t c
awk '$2==20{nextfile} ENDFILE{print FILENAME, FNR, $0} END{print NR}' t c
awk 'NR==FNR{a[$1]; next} {print FILENAME, ($1 in a)}' t t
awk '{FS=","; print $1}' c
awk '{$1=$1; OFS="-"; print; $1=$1; print}' t
awk '{print ($5==0), ($5==""), typeof($5), typeof($1), typeof($2); $2=3.14159265; CONVFMT="%.2f"; OFMT="%.3f"; print $2; print; print $2*1e8}' t
awk '{i=1; print $i++, i, $NF-1, $++i, $(i)--, $i; $3++; $1+=2; print}' t
awk '{for(i=NF;i>0;i--) printf "%s%s", $i, (i>1?OFS:ORS)}' t
awk '{NF--; print; NF+=2; print; NF=0; print "[" $0 "]", NF}' t
printf 'a\r\nb c\r\né \xc2\xa0x\vy\n\n  \nlast' | awk '{print NF, length, $NF "|"}'
printf '\n\na:b\nc\n\n\n\nd\n' | awk -F: -v RS= '{print NF, length(RT), $1}'
printf 'a1b22c333d' | awk -v RS='[0-9]+' '{print $0, RT}'
printf 'a;b;c\n' | awk -v RS=';' -v ORS='|' '{print NR ":" $0 RT}'
printf 'a\0b\0' | awk -v RS='\0' '{print NR, $0}'; printf 'a\r\nb\r\n' | awk -v RS='\r\n' '{print length}'
printf 'a\nb;c\nd;e' | awk 'NR==1{RS=";"} {print NR, $0}'
awk -v RS='^$' '{print length, NF}' t
echo abcdefgh | awk -v FIELDWIDTHS='2 1:2 9 2' '{print NF,$2,$3}'; echo abcdef | awk 'BEGIN{FIELDWIDTHS="2 *"}{print $2}'
echo 'a,"b,c",,d,' | awk -v FPAT='([^,]*)|("[^"]+")' '{print NF; for(i=1;i<=NF;i++) print "<" $i ">"}'
echo 'a,,b,' | awk '{print patsplit($0,x,/[^,]*/,s), length(s); for(k in s) print k, s[k]}'
echo ' a b' | awk -F'[ ]' '{print NF}'; echo abab | awk -F'^a' '{print NF}'; echo 'a.b' | awk -F. '{print $2}'; echo 'a||b' | awk -F'\\|\\|' '{print $2}'; echo 'a\b' | awk -F'\\' '{print $2}'
seq 30000 | awk '{print $1, $1*2, "x" $1%7}' > big; awk '{s+=$2; n[$3]++} END{print s, n["x1"], NR, $0}' big; awk -F' ' '$1>29998{print $3}' big; awk -Fx '{s+=$2} END{print s}' big
(seq 9000 | sed 's/.*/& a b/'; echo; echo ' 1 '; seq 9000 | sed 's/.*/&,a b/') > big; awk '{n[$2]++; s+=$1} END{for(k in n) print k, n[k]; print s}' big; awk -F, '{n[$2]++} END{for(k in n) print k, n[k]}' big
awk '/pear/,/plum/{print NR}; NR==1,NR==1; $2==10,0{print "r"}' t
awk '!seen[$3]++; END{print length(seen)}' t
awk 'length>15' t; awk '$2' t; awk 'NF' t; awk 'NR%2' t; awk '$0' <<< $'0\n1\n\n0.0\nx\n 0 \n+0'
awk '{print x, $1}' x=1 t x=abc t; awk 'END{print x+1}' t x=5; awk -v 'x=a\tb' 'BEGIN{print x}'
awk 'BEGIN{for(i=0;i<ARGC;i++) print i, ARGV[i]; ARGV[1]=""; ARGV[ARGC++]="c"; ARGV[ARGC++]="v=3"} {print ARGIND, $1} END{print v}' nope t
awk 'BEGINFILE{if(ERRNO){print FILENAME, ERRNO; nextfile} print "start", FILENAME, FNR} ENDFILE{print "end", FNR}' t nope c
awk '{NR=10; FNR+=5} END{print NR, FNR}' t
# Values
awk 'BEGIN{print 2^53, 2^53+1, 2^64, 1e30, 1e300*1e300, -1e300*1e300, 0.1+0.2, -0, 0*-1, 1e6, 1234567.8, 123456789012.5, "+inf"+0, "inf"+0, "0x1A"+0, ".5e"+0, "1e5x"+0, "1_0"+0, " 12 "+0, "٣"+0, "-nan"+0}'
awk 'BEGIN{print x+0, "[" x "]", x==0, x=="", !x, length(x); y=x; print (y==0), (y==""); if(0){a++; b="s"; c=1.5}; print "[" a b c "]", (a==""), (b==0), (c==""); z[a]; z[c]; z[0]; print length(z)}'
awk '{l[n]=$1; n++} END{for(k in l) print "[" k "]", l[k]}' t
echo '10 9 abc 1e1 +10 010 0x10 .' | awk '{print $1>$2, $1<"9", $1==$4, $1==$5, $1==$6, $7==16, $3>5, $8==0; x=$1; y=$2 ""; print x>$2, x>y; z=$1 $2; print z<2; s=substr($1,1); print s<9}'
awk '$2>max{max=$2; who=$1} min==""||$2<min{min=$2} END{print max, who, min}' t
awk -v n=10 -v s=010 -v e= 'BEGIN{print n<9, n=="10", s==10, s, e==0, e=="", n n, n/4}'
awk 'BEGIN{s=12345; for(i=0;i<9;i++){s=(s*1103515245+12345)%2147483648; print s}; a=b=1; for(i=0;i<90;i++){c=a+b;a=b;b=c}; print b; f=1; for(i=1;i<25;i++)f*=i; print f}'
awk 'BEGIN{print -7%3, 7%-3, 5.5%2, -2^2, 2^3^2, 2**-1, !1+1, 1 -1, 1" "-1, 1 2<3, 0^0, (-8)^(1/3), 0^-1, 2^1024, 1.1^100, int(-3.7), int("4x"), 010, 0x1f, 08, 011.5, - -1, +"3x"}'
awk 'BEGIN{x=1; print x++ + x++, x; i=1; a[i++]=i++; for(k in a)print k,a[k]; y=z=3; y^=2; y%=5; y/=8; y*=3; y-=1; print y z; print 1&&w=5, w; print u++, --v}'
awk 'function f(){x=10; return 1} BEGIN{x=1; x+=f(); print x; x=1; print x f(); x=1; print x+f()}'
awk 'BEGIN{CONVFMT="%.2g"; a[0.123]; a[12]; a[1e6]; a[2^53]; for(k in a) print k; x=3.14159; print x "", x; OFMT="%.1f"; print x, 17, 1e10/3; a[01]=1; print ("1" in a), ("01" in a)}'
awk 'BEGIN{x=1; x=x "a"; print x; x=2; x=x 3; print x<100, x+1; for(i=0;i<3;i++){s=s i; a["k"]=a["k"] "," i}; print s, a["k"], s<2}'
awk 'BEGIN{print typeof(x), typeof(1), typeof("1"), typeof(@/a/), typeof(a[1]); b[1]; print typeof(b); split("1 a",c); print typeof(c[1]), typeof(c[2]); y=x; print typeof(y); r=@/b+/; print "abb"~r, r, gensub(r,"X",1,"abb")}'
awk 'BEGIN{print sin(1), cos(1), atan2(1,2), exp(1), log(10), sqrt(2), log(0)}'; awk 'BEGIN{print sqrt(-1), log(-1), exp(1000)}'
awk 'BEGIN{print rand(), rand(); print srand(42), rand(); srand(0); print rand(); srand(-5); print rand(); srand(2^31+5); print rand(); srand(1700000000); print rand()}'
awk 'BEGIN{print compl(0), lshift(1,62), rshift(8,1), and(7,3,1), xor(1,2), or(1.9,4), compl(5), lshift(3,63), strtonum("0x1f"), strtonum("017"), strtonum("018"), strtonum("1e2"), strtonum("017x")}'; echo 0x11 011 | awk '{print strtonum($1), strtonum($2)}'
awk 'BEGIN{print mktime("2024 1 32 0 0 0"), mktime("x"), strftime("%F %T %j %a",86400), strftime("%H",0,1), (systime()>1e9); ENVIRON["TZ"]="EST5EDT"; print strftime("%H %Z",0), mktime("2024 7 1 0 0 0")}'
# Strings
awk 'BEGIN{s="hello"; print substr(s,0,2), substr(s,1.5,2), substr(s,-1), substr(s,2,1.5), substr(s,-1,3), substr(s,2,-1) "|" substr(s,9) "|" substr(s,2,1e99), substr(12345,2,2), index(s,"l"), index(s,""), length(12.50), toupper("ßéǆ"), tolower("ÉΣ"), length("né")}'
awk 'BEGIN{s="abc"; sub(/b/,"[\\\\&|\\&|\\\\\\&|\\q|\\\\q|\\\\\\\\|&]",s); print s; s="abc"; print gsub(/x*/,"-",s), s; s="abc"; print gsub(/b*/,"-",s), s; s="aaa"; print gsub(/^a/,"",s), s, gsub(/$/,"!",s), s, gsub("a","&&",s), s, sub(/z/,"y",u), "[" u "]"}'
awk 'BEGIN{print gensub(/(b)/,"[\\\\1\\1\\0&\\&\\q\\2]","g","abc"), gensub(/b*/,"X",2,"abc"), gensub(/(a)|(b)/,"<\\2>","G","ab"), gensub(/b/,"X",2,"abbb"), gensub(/b/,"X",0,"abb")}'
awk '{gsub(/e/,"E"); print $1; sub(/[0-9]+/,"<&>",$2); print; n=gsub(/zz/,"",$3); print n, $0; print gensub(/ /,"_","g")}' t
awk 'BEGIN{print match("foobar",/(o+)(x)?(b)/,m), RSTART, RLENGTH; for(k in m) print k, m[k]; print match("a",/z/,m), RSTART, RLENGTH, length(m); print match("xabcd",/a|ab|abc/), RLENGTH; print match("é1",/[0-9]/)}'
awk 'BEGIN{print split("abc",q,""), split(" a b ",q," ",s), length(s); for(k in s) print k "[" s[k] "]"; print split("a.b",q,"."), split("a b",q,/ /), split("abc",q,/x*/), split("a|b",q,"|"), split("",q), length(q), split("a1b22c",q,/[0-9]+/,s), s[2]; split("10 9",q); print (q[1]>q[2]); q[1]="x y"; split(q[1],q); print q[2]}'
awk 'BEGIN{print "a{"~/a{/, "*"~/*/, "a)"~/a)/, "]"~/[\]]/, "/"~/[/]/, "-"~/[a\-z]/, "b"~/[a\-z]/, "a.b"~"a\\.b", "a b"~/a\y/, "a\nb"~/a.b/, "a\nb"~/^b/, "aa"~/^a{2}$/, "a/b"~/a\/b/, "\t"~/[\t]/, "a"~/^[[:alpha:]]$/, "="~/=/, "a b"~/a\sb/, ""~//}'
awk 'BEGIN{print "a\q\/"; print "d"~/\d/; print "\x41\101\303\251", length("\303\251")}'
awk -v IGNORECASE=1 '/APPLE/{print; print $1=="APPLE", index($1,"PP"); gsub(/P/,"_"); print}' t; awk 'BEGIN{print "A"~/a/; IGNORECASE=1; print "A"~/a/, split("aXbxc",q,"x+"); IGNORECASE=0; print "A"~/a/}'
echo né | LC_ALL=C awk '{print length, toupper($0), $0=="né"; printf "%c\n", 233}'; echo né | awk -b '{print length}'
awk 'BEGIN{printf "%c|%c|%c|%5c|%c|%i|%5%|%z|%.3d|%x|%u|%o|%#x|%+d|% d|%05s|%.0d|%ld|%\047d|%a|%*d|%-*d|%5.2s|%.*f|%", 65,"hello",233,0x263A,"65",3.9,5,-1,-1,8,255,3,3,"ab",0,4,1234567,1.5,4,2,-4,2,"éàü",2,1}'
awk 'BEGIN{x=-log(0); printf "%d %f %5s %e %G %x|%x %d %d %s %5.1f %g %E\n", x,x,x,-x,x,x,2^70,-0.5,2^70,1e6,"2.55x",1e-5,12345.678; printf "%2$s %1$s\n", "a","b"; printf("%s-%s\n", 1, 2, 3); printf "%d%%\n", u; printf "%5s|%-5d|%03d\n", u, u, 7; f="%s %d %c\n"; printf f, 1.5, "3x", 66}'
echo 65 x | awk '{printf "%c%c %d %.1f %s\n", $1, $2, $1, $1, $1}'
# Arrays
awk 'BEGIN{a[5];a[1];a[100];a[3];a[0];a[2000000];a[-1];a["x"];a["y"];a[-5];for(k in a)printf "%s ",k; b["x"];b[5];b[1];b[100];for(k in b)printf "%s ",k; c[-1];c[5];c[1];c[100];c["y"];for(k in c)printf "%s ",k}'
awk 'BEGIN{for(i=0;i<3500;i++){a["k" i*7]; b[i*i*37%100003]; c[-i*3]; d[i,i%5]; e[i*1000003]}; for(k in a)print k; for(k in b)print k; for(k in c)print k; for(k in d)print k; for(k in e)print k}' | md5sum
awk 'BEGIN{a[1,2]=3; for(k in a){split(k,p,SUBSEP); print p[1],p[2]}; print ((1,2) in a), (2,1) in a; delete a[1,2]; print length(a); SUBSEP=":"; a["x",1.5]; for(k in a)print k; delete a; print length(a); if(a[1]=="") print length(a)}'
awk 'BEGIN{a[1][2]=3; a[1]["x"]["y"]=4; a[2]=5; a[1][2]++; print length(a), length(a[1]), isarray(a[1]), isarray(a[2]), (2 in a[1]); walk(a,"a"); delete a[1]["x"]; split("p q",a[3]); walk(a,"b")} function walk(v,n, k){if(isarray(v)) for(k in v) walk(v[k], n "[" k "]"); else print n, v}'
awk 'BEGIN{split("10 9 b A 1e1 -1",a); a[7]="5"; n=asort(a,b); for(i=1;i<=n;i++) printf "%s ", b[i]; n=asorti(a,c,"@val_num_desc"); for(i=1;i<=n;i++) printf "%s ", c[i]; asort(a); print a[1]; x["b"];x["a"];x[10];x[9]; asorti(x); print x[1],x[2],x[4]}'
for o in ind_str ind_num val_str val_num val_type; do for d in asc desc; do awk -v o=@${o}_$d 'BEGIN{a["x"]=2;a[10]="b";a[9]=2;a["y"]=10;a[1]="10";a["s"][1];PROCINFO["sorted_in"]=o; for(k in a)printf "%s ",k; print ""}'; done; done
awk 'function by(i,v,j,w){return length(v)-length(w)} {a[NR]=$1} END{PROCINFO["sorted_in"]="by"; for(k in a)print a[k]; asort(a,b,"by"); print b[1]}' t
awk 'BEGIN{a[1];a[2];a[3]; for(k in a){delete a; print k}; for(i=1;i<=10;i++)b[i]; for(k in b) if(k<2) print k}'
# Functions and control
awk 'function fib(n){return n<2?n:fib(n-1)+fib(n-2)} function d(n){return n?d(n-1)+1:0} BEGIN{print fib(15), d(20000)}'
awk 'function fill(a,n, i){for(i=1;i<=n;i++)a[i]=i*i} function pass(a){fill(a,3)} function loc( t){pass(t); return length(t)} function len(x){return length(x)} function none(){} BEGIN{pass(q); print q[3], loc(), loc(), len(q), len("ab"), len(z), "[" none() "]", none()+1}'
awk 'function id(x){return x} function f(a,flag){if(flag)a[1]=1; return flag} BEGIN{print id(1)<id("a"), id("10")<id(9), id(10)<id(9), id(); f(0,0); f(z,1); print z[1]}'
awk 'function up(s){return toupper(s)} function sum(a, k,t){for(k in a)t+=a[k]; return t} BEGIN{f="up"; print @f("x"); f="sum"; split("1 2",v); print @f(v); f="length"; print @f("abc"); f="substr"; print @f("abc",2)}'
awk 'function skip(){next} function stop(){exit 4} NR==1{skip()} {for(i=0;i<2;i++) if(NR==2) next; print} NR==3{stop()} END{print "end"}' t; echo $?
awk 'BEGIN{for(i=0;i<6;i++){switch(i){case 0: print "zero"; case 1: print "low"; break; case "2": continue; default: print "other"; case /4/: print "four"}; print i}; do{j++; if(j==2)continue; if(j>3)break; print j}while(j<9); while(k<3)k++; print k; for(;;)break}'
awk '{switch($1){case /^p/: next; case "apple": print "a"; break} print NR}' t
awk 'BEGIN{exit 1} END{print "e"; exit}'; echo $?; awk 'BEGIN{exit -1}'; echo $?; awk 'BEGIN{exit "3x"}'; echo $?; awk ''; awk 'BEGIN{}'
awk $'BEGIN{ # c\n if (1)\n\n print 1\n else\n print 2\n if(0);else print 3\n x=1 \\\n +2; print x,\n 4; print(1)(2); print(1,2) > "/dev/stdout"; print 1 ?\n 2 :\n 3; if (1 &&\n 1) {print "y"}\n do\n print "d"\n while(0)\n print length() length, 1 !2, -1 " " -1}\nfunc f(a,\n b)\n{ }'
awk 'BEGIN{None=1; True=2; t1=3; depth=4; batch=5; main=6; print None+True+t1+depth+batch+main}'
echo 'function twice(x){return 2*x}' > lib.awk; echo 'BEGIN{print twice(2)}' > m.awk; awk -f lib.awk -f m.awk; awk -i lib -e 'BEGIN{print twice(3)}'; awk '@include "lib.awk"; BEGIN{print twice(4)}'; awk '@namespace "n"; function f(){return x=1} BEGIN{print f(), n::x, awk::x}'
printf '#!/usr/bin/awk -f\n{print $1, ARGV[0]}\n' > s; chmod +x s; ./s t
# Input and output
awk 'BEGIN{getline; print "h", $1; getline x; print x, NR} {print NR, $1}' t
awk '{r=getline; print r, $1, NR; r=getline n; print r, n, $1, FNR}' t c
awk 'BEGIN{while((getline l[++n] < "t")>0); print n, NR; close("t"); getline < "t"; print $2, NF; print (getline x < "nope"), ERRNO, (getline x < "."); print close("zz")}'
awk 'BEGIN{"echo a b" | getline; print $2, NR; while(("seq 3" | getline v)>0) s+=v; print s; "exit 2" | getline; print close("exit 2"); "echo " "x" | getline y; print y; print "echo 5" | "sh"}'
awk '{print $1 | "sort -r"} END{print "before"; close("sort -r"); print "after"}' t; awk 'BEGIN{print "h"} {print $1 | "sort -r"} END{print "f"}' t
awk '{print $1 > $3 ".txt"; printf "%s\n", $2 >> "all"} END{close("all"); while((getline l < "all")>0) print l}' t; head *.txt
awk 'BEGIN{printf "a"; print system("echo b; exit 3"), system("kill -9 $$"); print "e" > "/dev/stderr"; print "o" > "/dev/stdout"; print "p" > "-"; fflush(); print fflush("q")}' 2>&1
awk 'BEGIN{print "1"; print "2" > "/dev/stderr"; print "3"; print "4" | "cat 1>&2"; print "5"}' 2>&1
awk 'BEGIN{c="sort"; print "b\na" |& c; close(c,"to"); while((c |& getline l)>0) print l; close(c); c="cat"; print "x" |& c; c |& getline l; print l}'
X=1 awk 'BEGIN{print ENVIRON["X"]+1; ENVIRON["Y"]="y"; system("echo $Y")}'
echo in | awk 'BEGIN{getline x < "-"; print x}'; echo in | awk '{print FILENAME}' - t; echo in | awk '{print FILENAME}' /dev/stdin
awk -i inplace '{print $1} END{print "end"}' t c; head t c; awk -i inplace -v inplace::suffix=.bak 'FNR==1' t; head t*
yes | awk '{print NR}' | head -2; yes | awk 'NR==3{exit} 1'; awk 'BEGIN{while(1) print "y"}' | head -1
# Errors
awk 'BEGIN{x = ; }'; awk '{print $1'; awk 'BEGIN{print "abc}'; awk '/abc'; awk 'BEGIN{print a `}'; awk 'BEGIN'; awk 'BEGIN{print 1<2<3}'; echo $?
awk 'BEGIN{print 1/0}'; awk '{print 1/($2-20)}' t; awk 'BEGIN{x=0; print 1%x}'; echo $?
awk 'BEGIN{x=0;x[1]=1}'; awk 'BEGIN{x[1]=1; print x}'; awk 'BEGIN{a[1]=1; a=2}'; awk 'BEGIN{a[1]=1; a[1][2]=1}'; awk 'BEGIN{a[1][2]=1; a[1]=1}'; awk 'BEGIN{x=1; split("a",x)}'; awk 'function f(a){a[1]=1} BEGIN{f(1)}'
awk 'BEGIN{foo(1)}'; awk 'BEGIN{print "a"; if(0) foo(1)}'; awk 'BEGIN{f="g"; @f()}'; awk 'function f(a){return a+1} BEGIN{print f(1,2)}'
awk '{print $-1}' t; awk '{NF=-1}' t; awk '{print > ""}' t; awk 'BEGIN{print > "/no/x"}'; awk 'BEGIN{printf "%s %s\n", 1}'; awk 'BEGIN{print and(-1,1)}'
awk 'BEGIN{print "a"~/(/}'; awk 'BEGIN{x="("; print "a"~x}'; awk 'BEGIN{print length(1,2)}'; awk 'BEGIN{next}'; awk 'BEGIN{return}'; echo $?
awk 'function f(a){}; function f(b){}'; awk 'function f(f){}'; awk 'function f(a,a){}'; awk 'function length(a){}'; awk 'function f(a){} BEGIN{f (1)}'
awk 1 t nope t; echo $?; awk 1 . t; echo $?; awk -f nope; awk -v 1x=2 1; echo $?
printf 'BEGIN{\nx = = 1}\n' > p; awk -f p; echo 'BEGIN{' > p; awk -f p; awk $'BEGIN{\nx=(1+\n2)}'; awk $'{\n\nprint 1/x}' t
# An integer key compares as a number only the first time
awk 'BEGIN{b[10]; for(k in b) print (k<2), (k<2); for(k in b){y=k ""; print k<2}; for(k in b){b[k]; print k<2}; d["x"]; d[10]; for(k in d) print k, k<2; for(i=1;i<=12;i++)g[i]; for(k in g) if(k>m) m=k; print m; for(i in g) for(j in g) n+=i<j; print n; for(k in g) if(k>9) print k}'
# Large inputs, where fields are lifted out by column
for f in '& a b' ' &  a  b ' '&' '& a' '&,a,b' '&,,' '& é\r' '&\ta b'; do (echo h e a d; seq 9000 | sed "s/.*/$f/") > big; for s in ' ' ,; do awk -F"$s" '{print $NF}' big; awk -F"$s" '{print $1+1, $2, $NF}' big; awk -F"$s" '$1>5{print $2}' big; done | md5sum; done
echo 1,0 | awk '{gsub(/,/,""); print $0<9, $1<9; $0="10"; print $0<9; $2=5; print $2<10, $2 "", typeof($2)}'; echo 1,0 | awk '{gsub(/,/,"",$1)} $1<9'; echo 0,0 | awk '{sub(/,/,"")} $0'
# Odd corners
awk 'BEGIN{a[1]; delete(a); print length(a); b[1]; delete b[1]; for(i in b); if(1); else print 2; print length b}'
awk 'function f(and, typeof, asort){return and+1} BEGIN{print f(1)}'
awk 'BEGIN{if (1) {print 1}; else print 2}'
awk $'BEGIN{if (1) {print 1}\n\n# c\nelse print 2; if (0) print 1;\n else print 3}'
printf 'BEGIN {\r\n x = 1 # c\r\n print x, \\\r\n 2\r\n}\r\n' > p; awk -f p
awk '{print $ 1, $ NF, $(1)(2), $1$2, -$2, !$2, $2^2, $2++ $2, $NF$1}' t
awk 'BEGIN{x="a"; print x ~ "a" ? "y" : "n"; print !x ~ "b"; print 1 in a ? 1 : 2; print (1,2) in a; print 2^-1, -x, 1 - 1 - 1, 2^2^-1, !a[1]++, a[1]}'
awk 'BEGIN{print 1 > "a" "b"; close("ab"); getline y < "ab"; print y; print (getline z < "a" "b"); printf("%s\n", 1) > "/dev/stdout"; printf("a")("b"); print (1)(2), (3)}'
awk 'BEGIN{print 1,2 > "/dev/stdout"; print (1>2), 1<2; print 1>2; x = 1>2 ? "a" : "b"; print x; print (1 ? "a" : "b") "c"; print 1 ? "a" : "b" > "/dev/stdout"}'; ls
awk 'BEGIN{while ("echo a; echo b" | getline > 0) print $0; while ("echo c" | getline x > 0) print x; "echo 1" | getline a[1]; print a[1]; "echo 2 3" | getline $2; print $0, NF; if (("echo z" | getline) == 1) print}'
awk 'BEGIN{x = y = 2; x += y += 3; print x, y; x ? a = 1 : b = 2; print a, b; !x || c = 5; print c; i = 1; i = i++ + ++i; print i; print x--- 1; print 1e3, 1E-2, .5, 5., 1e, 0e0; print 1.0, 100000000000000000000, 0.000001, 1e-7}'
awk 'BEGIN{printf "%5s|%-5s|%.1s|%c|%5c|%-3c|\n", "é", "é", "éa", "éa", "é", "é"; printf "%d %d %d %i\n", "0x1A", "1e3", " 12abc", -0.9; printf "%.2f %.0f %.0f %e %g %g %#g %G\n", 2.675, .5, 1.5, 0, 1e6, 123456789, 1, 1e-10; printf "%5.3d|%-+5d|%05d|% 05d|%x|%X|%#o|%08.3f|%-08d|\n", 7, 7, -7, 7, 255.9, 255, 8, -3.14159, 3; printf "%c%c%c\n", 0, 256, 10.9}' | od -c | md5sum
awk 'BEGIN{printf "%-*s|%*s|%.*s|%*.*f|%0*d\n", 4,"a", -4,"b", 2,"abc", 7,2,3.14159, 4,5; printf "%s %s\n", 1e6, 1e-3; printf "%s\n", 0.1+0.2; printf "%d\n", 2^63; printf "%u %x\n", 2^63, 2^53; printf "%hd %lld %lf %Lf %zd\n",1,2,3,4,5}'
awk 'BEGIN{printf "%lld\n", 2; printf "%-%|%k|%5|", 1; printf "%"; printf "\n"; printf "%.10g %.17g %.30f\n", 1/3, .1, .1; printf "%5s%%\n", 1; printf "%3$s %1$s\n", 1,2,3; printf "%.s|%.f|%+.0e\n", "a", 2.5, 15}'
awk 'BEGIN{OFMT="%.2f"; x=3.14159; print x, x "", 3.0, 1e20, x+0 ""; a[x]; for(k in a) print k; CONVFMT="%d"; print x ""; OFS="-"; $0="a b"; $3=x; print; ORS="|"; print 1}'
awk 'function f(a){a["x"]=1} function g(b){f(b)} function h(){g(G); return length(G)} BEGIN{print h(); f(A[1]); print A[1]["x"]; f(B["p"]["q"]); print length(B["p"])}'
awk 'function f(x){x=5} function g(a){delete a} function h(a){split("1 2 3",a)} BEGIN{y=1; f(y); print y; f(u); print u ""; z[1]; g(z); print length(z); h(w); print w[3]; f(z[2]); print length(z)}'
awk 'function r(n,  loc){loc[n]=n; if(n) r(n-1); return length(loc)} function p(a,n){if(n){a[n]=1; p(a,n-1)}} BEGIN{print r(3); p(q,4); print length(q)}'
awk 'function f(m, t){if(m){t[1]=1; return length(t)} t="abc"; return t} BEGIN{print f(1), f(0), f(1)}'
awk 'function cp(s,d, k){for(k in s) if(isarray(s[k])){d[k][1]; delete d[k][1]; cp(s[k],d[k])} else d[k]=s[k]} BEGIN{a[1][2]=3; a[2]="x"; cp(a,b); print b[1][2], b[2]}'
awk 'function init(a){if(!isarray(a)) print "new"; a[1]=5} BEGIN{init(z); print z[1]; init(z)}'
awk 'function f(a){if(typeof(a)=="untyped") a["k"]=1} function g(  l){f(l); return length(l)} BEGIN{print g()}'
awk 'BEGIN{a[1][1]=3;a[1][2]=1;a[2][1]=2; asort(a[1]); print a[1][1]; n=asorti(a,k); print n; for(i in a) for(j in a[i]) print i,j,a[i][j]; if(!(3 in a)) print "no"; if (1 in a[5]) ; print length(a); match("ab",/(a)/,a[7]); print a[7][1]; print typeof(a[7])}'
awk '{a[$3][$1]=$2} END{PROCINFO["sorted_in"]="@ind_str_asc"; for(c in a){s=0; for(f in a[c]) s+=a[c][f]; print c, s}}' t
awk 'BEGIN{print length("\0a"), substr("abc",2,1.9), substr("abc",1.5), substr("abc",0), substr("abc","x"), substr("",1), index("",""), toupper(1e3), split("a  b",x,"[ ]"), split("a\nb c",x), split(" a",x,/ +/), split("aXb",x,"x"), split("a\\b",x,"\\"), split("a*b",x,"*"), split("a[b",x,"["), split(123,x,2), split("a b",x,u)}'
awk 'BEGIN{s="a.b"; gsub(".","x",s); print s; s="a.b"; gsub("\\.","\\.",s); print s; s="ab"; gsub(//,"-",s); print s; s=""; print gsub(/^/,"x",s), s; s="a b"; gsub(/\y/,"|",s); print s; s="a b"; gsub(/\</,"<",s); print s; s="abc"; gsub(/\B/,"-",s); print s; s="a\\b"; gsub(/\\/,"\\\\",s); print s; gsub(/\\/,"/",s); print s; n=12; sub(/1/,"3",n); print n+1, n<4; s="é"; gsub(/./,"[&]",s); print s; s=" a "; gsub(/^ +| +$/,"",s); print "[" s "]"; s="a&b"; gsub(/&/,"\\&amp;",s); print s}'
awk 'BEGIN{print "a+b"~"a+b", "a+b"~/a\+b/, "ab"~/^(a|b)*$/, "a"~/[^]]/, "a]"~/a[]]/, "\\"~/[\\]/, "^"~/[\^]/, "a"~/a{0}/, "{"~/{/, "a{1"~/a{1/, "\""~/\"/, "\""~/"/, "$"~/\$/, "a$b"~/a$b/, "\033"~/\033/, "A"~/\x41/, "-"~/[a-]/, "é"~/^.$/, "é"~/[[:alpha:]]/, "B"~/[a-c]/, "a"~/()/, "+"~/+/, "a"~/a**/, "a"~/a|*/}' 2>/dev/null
printf 'a b\nc d\n\ne f\n' | awk 'BEGIN{RS=""; FS="\n"} {print NF, $1}'; printf 'a b\nc d\n\n\n' | awk -v RS= '{$1=$1; print}'; printf 'a\n \nb' | awk -v RS= 'END{print NR}'; printf 'a,b\nc\n' | awk -v RS= -F, '{print split($0,x), split($0,x,",")}'; printf 'a\n\nb\n' | awk -v RS='\n\n' '{print "[" $0 "]"}'; printf 'aXbxc' | awk -v RS=x -v IGNORECASE=1 'END{print NR}'; printf 'a|b' | awk -v RS='|' 1; printf 'aéb' | awk -v RS=é 1
echo 'a:b' | awk -F: '{FS=" "; $0=$0; print $1}'; echo 'a b' | awk '{$0=toupper($0); print $2; $3=""; print NF "[" $0 "]"; $1=""; print; $0=$0; print NF}'; echo a | awk '{$(NF+2)=1; print; print $1e3 "|" $0.5, $1.9}'; echo 'a\tb' | awk -F't' '{print NF}'; echo 'a b' | awk -F' ' -v OFS='\t' '{NF=NF}1'; echo 'a  b' | awk -F'  ' '{print $2}'; echo 'a^b' | awk -F'^' '{print $2}'; echo 'a[b]' | awk -F'[][]' '{print $2}'; echo 'a|b' | awk -F'\|' '{print $2}'
awk 'END{print NR; while((getline l < FILENAME)>0) n++; print n; print (getline), $0}' t; awk 'BEGIN{while((getline)>0) n++; print n} END{print NR}' t c; awk 'NR==1{while((getline x)>0) last=x} END{print last, $1}' t
awk 'BEGIN{x["a"]=1; x["b"]=2; x["c"]; delete x["a"]; x["a"]; for(k in x) print k; split("c b a z y",s); for(i in s) t[s[i]]; for(k in t) print k; split("",t); t[3]; t[1]; for(k in t) print k; t["01"]; t[1.5]; t[-0]; t["+1"]; for(k in t) print k}'
awk 'BEGIN{for(i=1;i<=50;i++) a["k" i]; for(i=1;i<=45;i++) delete a["k" i]; for(k in a) print k}'
echo '1e 1e+ .e1 - +.5 1. 0x nan inf +nan -inf 1_0 1d2 1f' | awk '{for(i=1;i<=NF;i++) printf "%s:%s:%s ", $i, $i+0, $i==$i+0}'
awk '@load "ordchr"; BEGIN{print ord("a"), chr(66)}'
awk 'BEGIN{print strftime("%c|%D|%e|%s|%U|%-d|%Z|%y|%%|%b", 1e9); print strftime("%Y",-1e9); print mktime("2020 02 30 25 61 61"), mktime("1970 1 1 0 0 0 1"), mktime("2020 1 1"), mktime(" 2020  1 1 0 0 0x"); print strftime("%F", "86400")}'
awk 'function f(x){print x; return x} BEGIN{print f(1) f(2), f(3); a[f(4)]=f(5); printf "%s%s\n", f(6), f(7); print f(8) > f("/dev/stdout"); print substr(f("ab"),f(1),f(1)); print f(1)<f("2"), f(5)%f(3)}'
awk 'BEGIN{OFS="-"; print a(), b()} function a(){OFS=":"; return 1} function b(){OFS="+"; return 2}'
awk 'BEGIN{s="x"; s=s g(); print s; i=5; print i, i++, i; x=3; print x (x=4) x; a[1]=1; print a[1] + (a[1]=5)} function g(){s="y"; return "z"}'
awk 'BEGIN{exit} END{print "e"; exit 3} END{print "no"}'; echo $?; awk 'function f(){exit 2} BEGIN{print f() "x"} {print} END{print NR}' t; echo $?; awk 'ENDFILE{exit} END{print NR}' t c; awk '{exit} ENDFILE{print "ef"}' t
awk 'BEGIN{PROCINFO["sorted_in"]="@val_num_desc"; a["x"]=1;a["y"]=1;a["z"]=1;a["b"]=2; for(k in a) printf k; PROCINFO["sorted_in"]="@val_type_asc"; for(k in a) printf k;  PROCINFO["sorted_in"]="@val_str_desc"; for(k in a) printf k; delete PROCINFO["sorted_in"]; for(k in a) printf k; asorti(a,d,"@val_type_desc"); print d[2] d[3]; split("1.0 1 01 b B",e); asort(e); print e[1],e[2],e[3],e[4]}'
awk 'function show(v, k){if(isarray(v)) for(k in v) print k, v[k]; else print v} BEGIN{a["k"]=a["k"] "x"; n[1]++; show(a); show(n); show(3); print n[2] "|" a[2]+0}'
echo 12 | awk '{x=$1; if(NR) x=x 3; r="[23]"; gsub(r,"-",x); gsub(/2*/,"-",u); y=$1; y=y ""; print x, u, y~r, split(y,p,/2+/), gensub(/1?/,"a",1,y)}'
awk 'BEGIN{if(0) u=.5; a[u]=1; a[0/1]=2; a[1/2]=3; a[1.0000001]=4; a[2/2]++; a[2^70]; a[-6/2]; a[-log(0)]; print length(a), a[1], (1/2 in a); for(k in a) print k; delete a[3/6]; print asorti(a,b), b[2/2]}'
for odd in 007 .5 5. -0 1.2.3 - '' 1,5 1e2 12345678901234567890123 0.1234567890123456789; do (seq -f %.3f 0.001 0.007 9; echo "$odd") | awk '{s+=$1; last=$1+0} $1>8.99{n++} END{printf "%.17g %.17g %d\n", s, last, n}'; done
for i in 1 2 x 4; do awk -v k=$i '{n[$3]++; s += $2} END {for (c in n) t += n[c]; print k, s, t, rand(), (k < 2)}' t; done
for i in 1 2 3 4; do echo $i | awk '{a[$1]; printf "%5.1f %c %d\n", $1, 65, length(a) > "o"; close("o"); getline x < "o"; print x}'; done
for i in 1 2 3; do awk '/\d/' t; awk 'END {print "\q"}' t; awk 'function f(a, b) {return a b} BEGIN {g = "f"; print @g(1, 2)}'; done
for i in 1 2 3 4; do awk -F, -v n=$i '{$2 = "1" n; if ($2 < 9) print; $n = $n 1; print}' c; done
awk '{sub(/p+/, "<&>", $1); gsub(/[0-9]/, "9", $2); $5 = $2 + 1; print $1, $2 + 0, $5, ($2 > 10), ($5 > 10)}' t
awk '{$2 += 1; $3 = $3 $1; n[$2]++; print $2, $3, ($2 < ($2 = 3))}' t
awk '{$1 = "x"} /x/ {print $2} END {print $1}' t; awk '{$6 = "x"; print $1} END {print NF, $0}' t
seq 9000 | sed 's/./&[/; s/$/]] é,x/' | awk -F'[][]' '{print $2, $3, $NF}' | md5sum
seq 9000 | sed 's/./:&, /; 77s/.*//' | awk -F'[:, ]+' '{print $1, $3, $NF}' | md5sum
seq 9000 | sed 's/./&, é/' | awk -F', *' '{$2 = $2 "."; print NF, $0}' | md5sum
printf 'é1\ne1\n\3511\n' | awk '/^.1$/ {print "one"} /^[^e]/ {print "other"} {sub(/[^1]/, "_")} NR < 3'
