from datetime import date

from hypothesis import given, settings
from hypothesis import strategies as st

from anyshell.virtual.lib.dates import NANOSECONDS, UTC, strftime, zone_named
from anyshell.virtual.lib.dates.parsing import parse_date
from anyshell.virtual.lib.dates.zones import days_since_epoch

quickly = settings(derandomize=True, max_examples=150, deadline=None, database=None)
zones = st.sampled_from(["UTC", "America/New_York", "Australia/Lord_Howe", "AAA3BBB,J60,J300"])
WORDS = "1 12 2020 -3 +5 : / , . @ T am jan mon next ago day hour month utc est dst ( ) 1.5"
WORDS += " 9999999999"


@quickly
@given(zones, st.integers(0, 10**20))
def test_a_printed_time_is_read_back_exactly(name, moment):
    printed = strftime("%Y-%m-%d %T.%N %z", zone_named(name).local_ns(moment))
    assert parse_date(printed, UTC) == moment


@quickly
@given(zones, st.integers(10**9, 10**12))
def test_a_wall_clock_leads_back_to_its_time(name, timestamp):
    zone = zone_named(name)
    local = zone.local(timestamp)
    assert zone.timestamp(*local[:6], local.is_dst) == timestamp


@quickly
@given(st.dates())
def test_days_and_weeks_agree_with_datetime(day):
    days = days_since_epoch(day.year, day.month, day.day)
    assert days == (day - date(1970, 1, 1)).days
    weeks = strftime("%-G %-V %u", UTC.local(days * 86_400))
    assert weeks == "{} {} {}".format(*day.isocalendar())


@quickly
@given(zones, st.lists(st.sampled_from(WORDS.split()), max_size=8))
def test_any_words_are_a_time_or_refused(name, words):
    moment = parse_date(" ".join(words), zone_named(name))
    assert moment is None or abs(moment) <= NANOSECONDS << 63
