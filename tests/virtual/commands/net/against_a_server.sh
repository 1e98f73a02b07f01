curl --proto '=https,http' --tlsv1.2 -sSf $U/a; curl --proto =https -sS $U/a; echo $?
curl -sSL --proto-redir =https $U/302/%2Fa; echo $?; curl -sS --proto -all,+http $U/a
curl -q --fail --compressed -L -C - -s $U/packed -o o; cat o; curl -s $U/packed | gunzip
curl --fail --location --progress-bar --output o $U/a 2>/dev/null; cat o
printf 0123 >o; for n in 1 2; do curl -fsS -C - -o o $U/ranged; echo $?; cat o; done
printf 0123 >o; curl -sS -C - -o o $U/a; echo $?; cat o; curl -s -C 8 $U/ranged
curl -fsS --retry 2 --retry-delay 1 --retry-max-time 9 $U/flaky; echo $?
curl -s --retry 1 -o o $U/flaky; cat o
curl -sOJR $U/named; date -r given.txt +%F; curl -sOJ $U/named; echo $?
curl -s --remote-name-all $U/a $U/b; curl -s --no-clobber -O $U/a; ls
touch n; curl -s -z n -o o $U/a; curl -s -z '1 Jan 2019' -o p $U/a; curl -s -z -n $U/a; ls
for n in 1 2; do curl -s --etag-save e --etag-compare e $U/a -w '%{http_code}\n'; done
curl -sL -c j $U/cookie/a=1%3BPath=/%3BHttpOnly; grep 127 j; curl -s -b j $U/echo
curl -sL -b x $U/cookie/a=1 $U/cookie/b=2%3BPath=/ $U/cookie/b=%3BPath=/%3BMax-Age=0
curl -s "$U/echo/{a,b}/[08-10:2]" | cut -d' ' -f2; curl -s "$U/[a-b]" -o 'o#1'; ls
curl -s "$U/echo?a[]=1"; curl -s "$U/echo?a[b]=1" 2>&-; echo $?; curl -gs $U/echo?[a]
printf 'url = "%s/echo"\n-s\nheader: "A: b c"\n# no\n' $U | curl -K -
echo 'user-agent = me' >~/.curlrc; curl -s $U/echo; curl -q -s $U/echo
echo 'machine 127.0.0.1 login a password b' >~/.netrc; curl -sn $U/echo
for s in 301 303 307; do curl -sL -d a $U/$s/%2Fecho; done; curl -sLd a --post301 $U/301/%2Fecho
T=$U/302/http:%2F%2Flocalhost:8000%2Fecho; curl -sLu a:b $T; curl -su a:b --location-trusted $T
curl -sS $U/short; echo $?; curl -sS $U/nothing; echo $?; curl -s -m .3 $U/stuck; echo $?
curl -s --remove-on-error -o o $U/short; curl -sS --max-filesize 3 $U/a; echo $?; ls
curl -s localhost:8001 -w '%{http_code} %{exitcode}\n'; curl -s 'a b'; echo $?
curl -fsS --fail-early $U/status/404 $U/a; echo $?; curl -fs $U/status/500 $U/a; echo $?
curl -fsS --stderr - $U/status/404 -o o; ls; curl -s -o no/o $U/a; echo $?
curl -s -H 'Host: a.test' $U/echo; curl -s --resolve b.test:8000:127.0.0.1 b.test:8000/echo
curl -s $U/x/../echo/. -T f -H Expect:; curl -s --url-query 'a=b c' $U/echo -X POST; curl -s $U/echo/é
curl -s file://$PWD/f; curl -sS file:///no; echo $?; curl -s $U -o o -w '%{url_effective}'
curl -s $U/a -o /dev/null -w '%{json}' | jq -c '[.http_code, .size_download, .method]'
curl -sI $U/a -w '%header{etag} %{remote_ip} %{size_header}%{stderr}e\n%{onerror}no'
echo 'default login a password b' >n; curl -s --basic --netrc-file n $U/echo --oauth2-bearer t | wc -l
curl -s --netrc-optional -r 8- $U/ranged; curl -s --oauth2-bearer t --data-raw @f $U/echo
curl -s --form-string a=@f $U/echo | grep -o 'name=.*@f'; curl -s --path-as-is $U/echo/../a
curl -sL -c j $U/cookie/a=1%3BPath=/ >/dev/null; curl -s --junk-session-cookies -b j $U/echo
curl -sLd a --post302 $U/302/%2Fecho; curl -sLd a --post303 $U/303/%2Fecho
curl -sSL --max-redirs 1 $U/302/%2F302%2Fa; curl -s --proto-default https --proto =http ${U#*//}; echo $?
curl -s --output-dir d --create-dirs -O $U/a; ls d; curl -s --limit-rate 1k -Y 1 -y 5 $U/a
curl -sf --retry 1 --retry-all-errors $U/status/404 -w '%{exitcode}\n' | tail -1
curl -s --retry 1 --retry-connrefused --connect-timeout 1 127.0.0.1:8001; echo $?
curl -s -4 --http1.1 --ssl-no-revoke --ssl-reqd --noproxy '*' --no-keepalive --tcp-nodelay $U/a
curl -N --no-progress-meter --keepalive-time 9 --tlsv1.3 -Z --parallel-max 2 $U/a; curl -s --http2 $U/a
curl -V | head -1 | cut -d' ' -f1,2,4; curl --help | head -1; curl -V | grep -ow https
curl --help all | grep -c -e '--proto[ =]' -e --tlsv1.2 -e --continue-at; curl -h >/dev/null
wget -q --show-progress --progress=bar:force --https-only $U/a 2>&-; date -r a +%F
wget -qO- --secure-protocol=TLSv1_2 --no-check-certificate --no-hsts -4 -t 3 $U/echo
printf 0123 | tee a >ranged; wget -qc $U/a $U/ranged $U/ranged; echo $?; cat a ranged
echo old >a; wget -qN $U/a; cat a; touch -d 2019-01-01 a; wget -qN $U/a; cat a; ls
wget -q --content-disposition $U/named; wget -q --trust-server-names $U/302/%2Fb; ls
wget -qO- --retry-on-http-error=503 --waitretry=0 $U/flaky; wget -q 127.0.0.1:8001; echo $?
wget -qO- --save-cookies j --keep-session-cookies $U/cookie/a=1%3BPath=/; wget -qO- --load-cookies j --referer r --no-cache $U/echo
wget -qO- --compression=auto $U/packed; wget -qt1 $U/short; echo $?; cat short
wget -S --spider $U/a 2>&1 | grep -m1 HTTP/; wget -o log $U/status/404; grep -c 'ERROR 404' log
echo $U/a | wget -qi - -P d --no-use-server-timestamps -nd -np; find d -type f -mmin -9
echo old >a; wget -q -nc $U/a; cat a; wget -qO- --content-on-error $U/status/404; echo $?
wget -qO- --save-headers $U/a; wget -qO- --max-redirect 0 $U/302/%2Fa; echo $?
wget -qO- -U me --header 'A: b' --user a --password b --auth-no-challenge --post-file f $U/echo
wget -qO- --method PUT --body-data x --no-http-keep-alive --no-config --no-proxy $U/echo
wget -qO- --no-cookies --no-netrc --no-dns-cache -w 0 $U/cookie/a=1%3BPath=/ $U/a
wget -qO- -t1 -T .3 --connect-timeout 1 $U/stuck; echo $?; wget -v -a log $U/a; test -s log
wget -q --retry-connrefused --retry-on-host-error -t2 --waitretry 0 127.0.0.1:8001; echo $?
wget --version | head -1; wget --help | head -2
exec 3<>/dev/tcp/127.0.0.1/8000; printf 'GET /a HTTP/1.0\r\n\r\n' >&3; cat <&3
for p in 8000 8001; do (: >/dev/tcp/127.0.0.1/$p) 2>/dev/null; echo $?; done
