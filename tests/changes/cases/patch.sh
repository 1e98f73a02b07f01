for f in -u -c '' -U0 -C1; do cp a w; diff $f a b > p; patch w p; cmp w b; patch -R w < p; cmp w a; done; ls
diff -ruN x y > p; cd x; patch -p1 < ../p; diff -r . ../y; patch -Rp1 -i ../p; find . | sort
diff -ruN x y > p; patch -d x -p1 --dry-run < p; patch -s -p0 < p; diff -rq x y
diff -u a b > p; patch < p; patch < p; echo $?; cat a.rej; patch -N < p; patch -t < p; patch -R < p; ls
diff -u a b > p; (seq 3; cat a) > w; patch w p; ls; sed 's/^ 6/six/' a > v; patch v p; patch -F0 --no-backup-if-mismatch x/only p; cat x/only.rej; ls x
diff -c a b > p; seq 30 > w; patch -f w p; cat w.rej; diff a b > p; patch -r r w p; cat r; patch -r - w p; diff -u a b | patch --reject-format=context w; cat w.rej
diff -u x/f y/f > p; patch < p; echo $?; patch -p5 -t < p; patch -f -p1 < p; patch -s < p; diff a b | patch
diff -u a b > p; patch -o out a p; cmp out b; patch -o - a p; patch -b a p; patch -R -b -z .old a p; patch -b -V numbered a p; patch -R -b -B bak/ a p; ls . bak
diff -u a b > p; patch --verbose < p
diff -u a b | sed 's/$/\r/' > p; patch a p; cmp a b; diff -u x/f y/f > p; sed -i 's/$/\r/' x/f; patch x/f p; sed 's/$/\r/' y/f > z; diff -u x/f z | patch x/f; cmp x/f z
diff -u a y/f | sed 's/^/  /' | patch a; cmp a y/f; diff -u x/f y/f > p; sed -i 's/ /   /' x/f; patch -l x/f p; cat x/f
printf 'diff --git a/a b/n/c\nsimilarity index 100%%\nrename from a\nrename to n/c\ndiff --git a/b b/b\nold mode 100644\nnew mode 100755\ndiff --git a/e b/e\nnew file mode 100644\nindex 0000000..e69de29\ndiff --git a/x/only b/x/only\ndeleted file mode 100644\nindex 3367afd..0000000\n--- a/x/only\n+++ /dev/null\n@@ -1 +0,0 @@\n-old\ndiff --git a/s b/s\nnew file mode 100755\n--- /dev/null\n+++ b/s\n@@ -0,0 +1 @@\n+hi\n-- \n2.39\n' > p; patch -p1 < p; stat -c '%n %a %s' b e s n/c; ls . x; patch -p1 -R < p; ls . x
printf 'diff --git a/x/same b/k\ncopy from x/same\ncopy to k\n--- a/x/same\n+++ b/k\n@@ -1 +1 @@\n-same\n+k\ndiff --git a/l b/l\nnew file mode 120000\n--- /dev/null\n+++ b/l\n@@ -0,0 +1 @@\n+a\n\\ No newline at end of file\n' | patch -p1; cat k x/same; readlink l
printf -- '--- /dev/null\n+++ a\n@@ -0,0 +1 @@\n+x\n' > p; patch < p; patch -N < p; patch -f < p; printf -- '--- gone\n+++ /dev/null\n@@ -1 +0,0 @@\n-x\n' | patch; printf -- '--- x/f\n+++ /dev/null\n@@ -1 +0,0 @@\n-int main()\n' | patch -p0; ls . x
printf -- '--- a\n+++ a\n@@ -1,3 +1,3 @@\n int main()\n-{\n+[\nbad\n' | patch; printf -- '--- a\n+++ a\n@@ -1,9 +1,9 @@\n int main()\n-{\n+[\n' | patch; printf -- '--- a\n+++ a\n@@ -1,3 +1,3 @@\n int main()\n-{\n+[\n' | patch; head -3 a; ls
printf -- '--- a\n+++ a\n@@ -1,2 +1,2 @@\n int main()\n-{\n+[' | patch; printf -- '--- a\n+++ a\n@@ @@\n-{\n+[\n' | patch; printf -- '--- a\n+++ a\n@@ -2 +2 @@\n-{\n+[\n+extra\n' | patch; head -3 a; printf '*** Begin Patch\n*** Update File: a\n@@\n-x\n+y\n*** End Patch\n' | patch
printf -- '--- a\n+++ a\n@@ -4,3 +4,3 @@\n   two\n\n-three\n+3\n@@ -1,2 +1,2 @@\n-int main()\n+f\n {\n' | patch; head -6 a; cat a.rej
echo junk | patch; patch < /dev/null; patch -i nope; patch -d nope; patch -px; patch a b c; echo $?; printf -- '--- ../a\n+++ ../a\n@@ -1 +1 @@\n-x\n+y\n' | patch -p0; diff -u a b | patch x; ls
diff -u a b > p; chmod 444 a; patch < p; stat -c %a a; diff -u x/only /dev/null | patch -E x/only; ls x; printf 'Index: y/same\n1c1\n< same\n---\n> other\n' | patch -p0; cat y/same
# Patches as people and models write them
printf -- '--- a/a\n+++ b/a\n@@ -1,4 +1,5 @@\n int main()\n {\n+\tzero\n \tone\n   two\n@@ -16,3 +17,3 @@ foo\n 9\n-10\n+ten\n 11\n' | patch -p1; echo $?; cat a.rej; ls
printf -- '--- a/a\n+++ b/a\n@@ -100,3 +100,3 @@\n  3\n- 4\n+ four\n  5\n' | patch -p1; ls; printf -- '--- a.orig\n+++ a\n@@ -1,0 +2 @@\n+ins\n' | patch; head -3 a a.orig
printf -- '--- a\n+++ a\n@@ -1,2 +1,3 @@\n int main()\n+x\n+y\n {\n' | patch; printf -- '--- a\n+++ a\n@@ -1,4 +1,4 @@\n int main()\n-{\n+[\n \tone\n@@ -9,2 +9,2 @@\n- 2\n+ x\n  3\n' | patch; ls
printf -- 'diff --git a/x/same b/x/same\nindex 1..2 100644\n--- a/x/same\n+++ b/x/same\n@@ -1 +1,2 @@\n same\n+more\n' > p; patch < p; patch -p0 < p; patch -p1 --dry-run < p; patch -p1 -s < p; patch -p1 -N -r - < p; patch -p1 --forward --batch < p; patch -p1 -R --dry-run -sf < p; echo $?; cat x/same; ls x
printf -- '--- /dev/null\n+++ b/n/e/w.txt\n@@ -0,0 +1,2 @@\n+a\n+b\n' > p; patch -p1 < p; cat n/e/w.txt; patch -p1 -R < p; ls; printf -- '--- n\n+++ n\n@@ -0,0 +1 @@\n+a\n' | patch; cat n; printf -- '--- n\n+++ n\n@@ -1 +0,0 @@\n-a\n' | patch; ls -s n
cp a 'my f'; printf -- '--- my f\t2020-01-01\n+++ my f\t2020-01-02\n@@ -1 +1 @@\n-int main()\n+x\n' | patch; printf -- '--- "my f"\n+++ "my f"\n@@ -1 +1 @@\n-x\n+y\n' | patch; printf -- '--- my f\n+++ my f\n@@ -1 +1 @@\n-y\n+z\n' | patch; printf -- 'diff --git a/my f b/my f\n--- a/my f\t\n+++ b/my f\t\n@@ -1 +1 @@\n-y\n+w\n' | patch -p1; head -1 'my f'
printf -- '--- /workspace/a\n+++ /workspace/a\n@@ -1 +1 @@\n-int main()\n+x\n' > p; patch -p0 < p; head -1 a; patch -R -p2 < p; patch < p; patch -R -d / -p1 < p; head -1 a
printf -- '--- a\n+++ a\n@@ -1 +1 @@\n-int main()\n+x\n--- a\n+++ a\n@@ -1 +1 @@\n-x\n+y\n' > p; patch --dry-run < p; patch -b < p; head -1 a a.orig
ln -s a l; printf -- '@@ -1 +1 @@\n-int main()\n+x\n' > p; patch l p; cat l.rej; patch --follow-symlinks l p; ls -F; patch < p; patch a < p
printf 'a\nb' > n; printf -- '@@ -1,2 +1,2 @@\n a\n-b\n+c\n' | patch n; printf -- '@@ -2,0 +3 @@\n+c\n' | patch n; cat n; printf -- '@@ -1,2 +1,2 @@\n-a\n+\xe9\n b\n' | patch n; od -c n
printf 'diff --git a/a b/z\nsimilarity index 90%%\nrename from a\nrename to z\n--- a/a\n+++ b/z\n@@ -1,2 +1,2 @@\n-int main()\n+f\n {\n' > p; patch -p1 < p; ls; patch -p1 -N < p; patch -p1 -R < p; ls; printf 'diff --git a/q b/q\nnew file mode 100644\nindex 0000000..1111111\nGIT binary patch\nliteral 1\nIcmZPo000310RR91\n\n' | patch -p1; echo $?; printf 'diff --git a/q b/q\nindex 1..2 100644\nBinary files a/q and b/q differ\n' | patch -p1; echo $?
printf 'From 1 Mon\nSubject: x\n\n---\n a | 2 +-\n 1 file changed\n\ndiff --git a/a b/a\nindex 1..2 100644\n--- a/a\n+++ b/a\n@@ -1,2 +1,2 @@\n-int main()\n+f\n {\n-- \n2.39.2\n\n' | patch -p1 --verbose; : > e; printf 'diff --git a/e b/e\ndeleted file mode 100644\nindex e69de29..0000000\n' | patch -p1; ls
printf -- '```diff\n--- a\n+++ a\n@@ -1,2 +1,2 @@\n-int main()\n+f\n {\n```\n' | patch; printf -- '--- a\n+++ a\n@@ -3,4 +3,4 @@\n\tone\n-  two\n+2\n\n three\n' | patch; printf -- '--- a\n+++ a\n@@ -1,2 +1,2 @@\n f\n {\n' | patch; printf -- '--- a\n+++ a\n' | patch; echo $?
diff -u a y/f > p; patch -o o1 -r rj x/same p; ls; cat o1; patch -s x/only p; echo $?; patch --dry-run x/only p; patch -F 10 x/only p; patch -u -i p a; patch -c -i p a; patch -z .b x/f p; ls x
