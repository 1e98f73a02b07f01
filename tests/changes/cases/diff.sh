diff a b; echo $?; diff a a; echo $?; diff -s a a; diff -q a b; diff - b < a; diff a x/../x/f
diff -u a b; diff -U0 a b; diff -U1 b a; diff -u -1 a b; diff --unified=5 a b; diff -u /dev/null x/only | tail -n +2
diff -c a b; diff -C1 b a; diff -p a b; diff -up -U1 a b; diff -U0 -F '^t' a b
diff -e a y/f; diff -f a y/f; diff -n a b; diff -e a b; echo $?
diff -y a b; diff -y -W 40 b a; diff -yt -W30 --left-column a b; diff -y --suppress-common-lines a b; diff -y x/same y/same; diff -y -W5 a b
sdiff a b; sdiff -s -w 50 a b; sdiff -l a b
for o in -i -b -w -B -Z -E -iw -bB -ibB '-I ^[0-9.é]' '-I e' -d -t -T; do echo "$o"; diff $o a b; diff -U1 $o a b; diff -q $o a b; done
diff -u --suppress-blank-empty a b; diff -cT a b; diff -t --tabsize=3 a b; diff -u --label A -L B a b; diff -q --label A a b
diff --color=always a b; diff --color=always -up a b; diff --color=always -c a b; diff --color=always -y a b; diff --color a b; diff --color=always --palette='ad=1;34' a b
diff -D X a b; diff --old-line-format='-%l|%dn;' --new-line-format='+%L' --unchanged-line-format= a b; diff --line-format='%3dn %L' a b
diff --changed-group-format='%<%>' --unchanged-group-format='' a b; diff --unchanged-group-format='%dn line%(n=1?:s) %df-%dl%c'\''\012'\' --old-group-format='%(N=0?%<:x)' --new-group-format='%%%>' a b
diff x y; diff -r x y; diff -rq x y; diff -ruN x y; diff -rs x/ y/; diff -r -x 'f' --exclude='*p' x y; diff --unidirectional-new-file -r x y; diff -S only x y; echo $?
diff x/f y; diff x y/f; diff -N a nope; diff -uN nope x/only; diff --from-file=a b x/f; diff --to-file=a b x/f; diff -rN x/deep nope
echo f > ex; diff -r -X ex x y; mkdir x/d; : > y/d; ln -s f x/l; ln -s g y/l; diff x y; diff --no-dereference x y; mv x/same x/SAME; diff -q --ignore-file-name-case x y
printf 'a\0b' > p; printf 'a\0c' > q; diff p q; diff -q p q; diff -a p q; diff -s p p; printf 'l\r\n' > p; echo l > q; diff p q; diff --strip-trailing-cr p q; printf l > p; diff p q; diff -b p q; diff -y p q
diff <(seq 5) <(seq 2 6); : > e; diff e a | head -2; diff -u e x/only | tail -2; diff -c x/only e | tail -4
diff; diff a; diff a b c; diff a nope; diff no pe; diff -u -c a b; diff -U x a b; diff - x; diff -I '\(' a b; echo $?
cmp a b; cmp a a; cmp -s a b; echo $?; cmp -l a b; cmp -b a b; cmp -bl a b; cmp -n 5 a b; cmp -i 20 a b; cmp -i 1:2 a b; cmp a b 3 3; cmp a < b
head -c 11 a > p; head -c 12 a > q; : > e; cmp p a; cmp a q; cmp e a; cmp -l p a; cmp a nope; cmp -s a nope; cmp; cmp -ls a b; cmp -n x a b; cmp x a; echo $?
seq 12 > o; sed '2s/$/m/;5s/$/s/;8s/$/m/' o > m; sed '5s/$/s/;8s/.*/.y/;11d' o > t; for f in '' -m -e -A -E -x -3 -X -mE -m3 -T '-ei' '-m -L 1 -L 2 -L 3'; do echo "$f"; diff3 $f m o t; echo $?; done; diff3 m o; diff3 -e -x m o t
mkdir -p d/e f/e; echo 1 > d/e/x; echo 2 > f/e/x; printf 'a\0' > d/b; printf 'b\0' > f/b; diff -r --exclude '*.o' -I 'a b' d f; diff d f -r -w; diff -rN d f --label x; echo 1 > 'd/é'; echo 2 > 'f/é'; diff -r d f; chmod 000 d/e/x; diff -r d f; chmod 000 d/e; diff -rq d f; chmod 755 d/e; ln -s .. d/e/up; ln -s .. f/e/up; diff -rq d f; chmod 644 d/e/x
