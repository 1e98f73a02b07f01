"""Answers that are the sandbox's own, or whose real program the test machine lacks."""

import re
import uuid

from tests.oracle import ours


def test_uuidgen_makes_each_version():
    output = ours("uuidgen; uuidgen -t; uuidgen -s -n @dns -N example.org").stdout.decode()
    random, timed, hashed = map(uuid.UUID, output.split())
    assert (random.version, timed.version) == (4, 1)
    assert hashed == uuid.uuid5(uuid.NAMESPACE_DNS, "example.org")


def test_the_hosts_time_zone_is_not_the_sandboxs(monkeypatch):
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    script = "date -d @0 +%R%Z; TZ=../../../etc/localtime date -d @0 +%R"
    assert ours(script).stdout == b"00:00UTC\n00:00\n"


def test_df_counts_what_is_written():
    before, after = map(
        int,
        re.findall(rb"\d+", ours("df --output=used; truncate -s 1M f; df --output=used").stdout),
    )
    assert after - before == 1025


def test_a_missing_program_is_explained_through_a_wrapper():
    outcome = ours("timeout 5 svn status 2>/dev/null")
    assert outcome.exit_code == 127
    assert b"svn is not in this in-memory sandbox" in outcome.stderr
