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
