echo '1+2*3; 7/2; scale=3; 7/2; -7/2; 7%2; 2^10; 2^-2; 1.50*2.25; .1+.20; 1-1.00; -2^2; 2^3^2; 1.5^3' | bc
echo 'scale=2; 10/3*3; 1/3 > .3; 5.5%2; sqrt(2); sqrt(16); sqrt(1); sqrt(0); sqrt(.0004); length(123.450); length(.001); length(0); length(0.00); scale(1.250); -.5; 0*-1.5' | bc
echo '4*a(1); s(1); c(1); l(2); e(1); j(1,2); l(10)/l(2); e(l(2)*10); s(3.14159); c(0); a(-3); e(-5.5); l(.001); s(-100); sqrt(1); e(0); l(1); l(0); j(-3,1.5); s(2*a(1)); a(0)' | bc -l
for s in 0 2 5 10 50 100; do echo "scale=$s; 4*a(1); e(2.5); l(7); s(2); c(2); a(.2); a(.7)" | bc -l; done
echo '2^1000; scale=100; 1/7' | bc; echo '2^300' | BC_LINE_LENGTH=0 bc; echo '2^100' | BC_LINE_LENGTH=10 bc; echo '10^67; 10^68; 10^69' | bc
echo '7^9000' | bc | md5sum
echo 'obase=16; 255; -10.5; obase=2; 10; .1; obase=100; 12345.678; obase=17; 16' | bc; echo 'ibase=16; FF; A.8; ibase=A; 10; ibase=2; 101; 12; 9; .1' | bc; echo 'A; AB; 1A; Z' | bc
echo 'x=5; x++; x; --x; x+=2; x; (y=3); a[1]=2; a[1]^=3; a[1]; a[7]; last; .+1; z=1<2; z; !0; !5; 1&&0; 0||2; 2&&3; 1==1.0; 0.00&&1' | bc
printf 'define f(n) {\n if (n<2) return 1\n return n*f(n-1)\n}\nf(20)\nlength(f(1500))\ndefine void p(x) { print x, "\\n" }\np(3)\ndefine g() { auto x; x=1; return h() }\ndefine h() { return (x) }\nx=9; g(); x\ndefine n() { }\nn()\n' | bc
printf 'define a(v[]) { v[0]=1; return v[1] }\ndefine b(*v[]) { v[0]=2 }\nw[1]=5; a(w[]); w[0]; b(w[]); w[0]\n' | bc
printf 'for(i=0;i<5;i++){ if(i==1) continue; if(i==3) break; i }\nwhile(i>0) i-=2\ni\nif (i) "yes\n" else "no"\n/* a\nb */ 1 # c\n1+\\\n2\n12\\\n34\nprint "a\\tb\\q", 1.0, "\\n"\n' | bc
printf '1\nhalt\n2\n' | bc; printf '1\nif (0) quit\n2\n' | bc; printf '1;quit\n' | bc; echo '3*3' > f; echo 4 | bc -q f; bc nope; echo $?
printf '1+\n2\n' | bc; printf '1+1' | bc; echo '1 2' | bc; echo '1,5+1' | bc; echo '$x+1' | bc; echo '+1' | bc; echo '1e5' | bc; printf '1+1\r\n' | bc; echo ' * 2' | bc; echo $?
printf '1/0; 5\n6\nsqrt(-1)\nf(1)\n1%%0\n2^1.5\na[-1]\nscale=-1\nibase=1\n' | bc 2>&1 | sed 's/, adr=[0-9]*//'
echo 'x=read(); x*2' > f; echo 21 | bc f; seq 100 | paste -sd+ | bc; echo '1.5E2; 1.; 00.50; 1.2.3' | bc
expr 1 + 2 \* 3; expr \( 1 + 2 \) \* 3; expr -7 / 2; expr -7 % 2; expr 99999999999999999999 \* 10; expr 1 - 1; echo $?; expr 0 \* -1; expr 010 + 1; expr 007
expr 10 \> 9; expr 10 \> 9a; expr a = a; expr a != a; expr '' \| b; expr 0 \| ''; expr a \& b; expr a \& 0; expr 1 \| 1 / 0; expr -0; echo $?; expr 00; echo $?; expr -; echo $?
expr abc : 'a.'; expr abc : 'b'; expr abc : 'a\(.\)'; expr abc : 'x\(.\)'; expr match né '.*'; expr length né; expr substr hello 2 3; expr substr hello 0 1; expr index hello lo; expr + length; expr a/b.c : '.*/\(.*\)\.'; expr -- 1; expr aab : 'a\{2\}'; expr abc : '^a'
expr; expr 1 +; expr a + 1; expr 1 / 0; expr 1 2; expr \( 1; expr \( 1 2; expr \); expr a : '\('; expr 1.5 + 1; expr +1 + 1; expr length; echo $?
factor 0 1 2 12 97 1000000007 600851475143 18446744073709551617 +6 010 1018081; seq 990 1010 | factor; factor x 4 1.5 ''; echo $?
seq 5000 | paste -sd+ | bc -l; awk "BEGIN{print $(seq 3000 | paste -sd+-) * 2 < 1}"
echo 'scale=2; 100*3/7; (1+2)*3; 10%3; 2^0.5; 1.005*100; -1/3; 5/-2; 0.1*0.1; 1000000*1000000' | bc 2>/dev/null
echo "5 > 3; 3.2 < 3.1; 1 == 1 && 2 > 1; !1 + 1; -2 ^ 2; a = b = 3; a + b; a += 1; a; (a) ; a++ + ++a; 1 < 2 < 3; 1 + x = 2" | bc
echo 'scale=20; l(100)/l(10); e(10); e(-10); s(100); c(3.14159265358979323846); a(1000); sqrt(1000000); 2^100.0; 1/3*3; e(0.5*l(2)); e(100); l(123456789); a(0.001); j(0,10)' | bc -l 2>/dev/null
echo 'scale=0; 7.9/1; -7.9/1; 7.9%2; 2.5^2; 2.5^-1; sqrt(15); sqrt(2.00); scale=5; 1.1^10; .1^10; 0^0; 0.0^2; (-2)^3; (-0.5)^3; scale(1/3); length(1/3); length(100); length(.05); 10%3.3' | bc
printf 'define f(x){\n\n auto a,b[]\n a=x; b[0]=2\n if (x) {\n return (a*b[0])\n } else {\n return\n }\n}\nf(2);f(0)\ndefine g(x)\n{\nreturn x+1;\n}\ng(1)\ndefine h(x){auto y;y=x;return(y)+1}\nh(1)\ndefine e(x){return 7}\ne(1)\nfor(;;){break}\ni=0;while(1){if(++i>3)break;i}\nif(1)\n5\n{1;2}\n' | bc -l
echo 'obase=2; 255; -5; 0; 0.5; obase=8; 64.125; obase=16; 2^64; 1/3; scale=4; 1/3; obase=10; ibase=8; 777; ibase=12; 10; obase=1000; 1234567; obase=2; 2^100' | bc
echo 'for(i=0;i<40;i++) print i*1000, " "; print "\n"' | bc; echo 'scale=3; last; 5; last*2; .; last=1; last; scale++; scale; ibase; obase' | bc; echo 'x=.5; x; -x; x*0; 0.000; 00; -0' | bc; bc <<< '1.0 == 1'; bc -lq <<< '1/3'; BC_ENV_ARGS=-l bc <<< 1/3
coproc B { bc; }; echo 2+3 >&${B[1]}; read r <&${B[0]}; echo $r
expr 5 \* -2; expr 1 = 01; expr abc \< abd; expr '' : ''; expr '' : '.*'; expr a : '\(b\)*'; expr 'a b' : '\(.*\) '; expr index '' a; expr substr abc 2 100; expr substr abc a 1; expr length ''; expr 1 + 1 : 2; expr match abc 'a\|b'; expr '(' : '('; expr a : 'a$'; expr '*' : '*'; expr 3 - -3; expr - 1; expr ' 1' + 1; expr --help | head -c 6; expr length length; expr 1 \& 1 \| 0; expr : : :; expr = = =
