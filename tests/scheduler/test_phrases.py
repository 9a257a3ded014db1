from datetime import datetime, timedelta

import pytest

from scheduler.phrases import Ambiguous, parse
from scheduler.rules import ScheduleError

ZONE = "Europe/Berlin"
NOW = datetime.fromisoformat("2029-05-15T13:20+02:00")  # A Tuesday.


def read(text, now=NOW, **options):
    return parse(text, zone=ZONE, now=now, **options)


def rows(table):
    return [tuple(cell.strip() for cell in line.split("|")) for line in table.strip().splitlines()]


ONE_OFFS = """
in 1 second                              | Tue 15 May 2029 at 13:20:01
in three quarters of an hour             | Tue 15 May 2029 at 14:05
in an hour and a half                    | Tue 15 May 2029 at 14:50
in 2h05m                                 | Tue 15 May 2029 at 15:25
in 1½ hours                              | Tue 15 May 2029 at 14:50
twenty-five minutes from now             | Tue 15 May 2029 at 13:45
in 3 days                                | Fri 18 May 2029 at 13:20
in 3 days at 7pm                         | Fri 18 May 2029 at 19:00
a week from Thursday                     | Thu 24 May 2029 at 09:00
this evening                             | Tue 15 May 2029 at 18:00
tonight at 10                            | Tue 15 May 2029 at 22:00
tonight at 1                             | Wed 16 May 2029 at 01:00
midnight tonight                         | Wed 16 May 2029 at 00:00
today at 4                               | Tue 15 May 2029 at 16:00
at eleven o’clock                        | Wed 16 May 2029 at 11:00
quarter to twelve tomorrow morning       | Wed 16 May 2029 at 11:45
half past six in the evening on Saturday | Sat 19 May 2029 at 18:30
the day after tomorrow, 7.45 P.M.        | Thu 17 May 2029 at 19:45
next Monday afternoon                    | Mon 21 May 2029 at 15:00
Thursday next week at 0630               | Thu 24 May 2029 at 06:30
June 4th, 2030 at noon                   | Tue 4 Jun 2030 at 12:00
the twenty-second of March               | Fri 22 Mar 2030 at 09:00
19.06.2029 16:00                         | Tue 19 Jun 2029 at 16:00
6/19                                     | Tue 19 Jun 2029 at 09:00
end of the month                         | Thu 31 May 2029 at 09:00
first Friday of next month               | Fri 1 Jun 2029 at 09:00
2029-07-01T08:00-04:00                   | Sun 1 Jul 2029 at 14:00
2029-07-01 08:00:00.25                   | 2029-07-01T08:00:00.250000+02:00
4 June at 9am, 2031                      | Wed 4 Jun 2031 at 09:00
Mon, 4 Jun 2029 15:00:00 +0000           | Mon 4 Jun 2029 at 15:00 UTC
2029-06-04 14:15 -0500                   | Mon 4 Jun 2029 at 14:15 Etc/GMT+5
this time tomorrow                       | Wed 16 May 2029 at 13:20
same time next week                      | Tue 22 May 2029 at 13:20
first thing Monday morning               | Mon 21 May 2029 at 08:00
a week on Friday at lunchtime            | Fri 25 May 2029 at 12:00
remind me in a couple of hours           | Tue 15 May 2029 at 15:20
in 4 business days                       | Mon 21 May 2029 at 09:00
tomorrow 9h30                            | Wed 16 May 2029 at 09:30
Friday PM                                | Fri 18 May 2029 at 15:00
New Year's Eve, about 11pm               | Mon 31 Dec 2029 at 23:00
31 March 2030 at 02:20                   | Sun 31 Mar 2030 at 03:00
"""

SERIES = """
nightly                                      | every day at 21:00
every morning at 6 and evening at 7          | every day at 06:00 and 19:00
twice a day at 8 and 20                      | every day at 08:00 and 20:00
7:15am\u00a0Mon\u2013Fri                     | every weekday at 07:15
MWF at 7ish                                  | every Monday, Wednesday and Friday at 07:00
weeknights at 10                             | every weekday at 22:00
Tuesdays & Thursdays, 6pm                    | every Tuesday and Thursday at 18:00
every day except weekends                    | every weekday at 09:00
every Friday night at 1                      | every Saturday at 01:00
every 3 days at 8                            | every 3 days at 08:00 starting Wed 16 May 2029
every 3 days at 8 starting today             | every 3 days at 08:00 starting Fri 18 May 2029
alternate Sundays                            | every 2 weeks on Sunday at 09:00 starting Sun 20 May 2029
fortnightly                                  | every 2 weeks on Tuesday at 09:00 starting Tue 29 May 2029
on the 5th and 20th                          | every month on the 5th and 20th at 09:00
second and fourth Wednesday of each month    | every month on the 2nd and 4th Wednesday at 09:00
last business day of the month at 17:00      | every month on the last working day at 17:00
quarterly                                    | every 3 months on the 1st at 09:00 starting Sun 1 Jul 2029
every October 3rd                            | every year on 3 October at 09:00
hourly                                       | every hour starting Tue 15 May 2029 at 14:20
every hour at :05                            | every hour starting Tue 15 May 2029 at 14:05
hourly at quarter past and quarter to        | 15,45 * * * *
every 6 hours starting Monday                | every 6 hours starting Mon 21 May 2029 at 09:00
every 20 min until 3pm                       | every 20 minutes starting Tue 15 May 2029 at 13:40 for 5 runs
every 20 min for an hour                     | every 20 minutes starting Tue 15 May 2029 at 13:40 for 3 runs
every half hour from 8 to 4 on weekdays      | every weekday, every 30 minutes from 08:00 to 16:00
every 2 hours between 10pm and 6am           | every day, every 2 hours from 22:00 to 06:00
daily starting Friday at 7am                 | every day at 07:00 starting Fri 18 May 2029
daily at 8 for 2 weeks                       | every day at 08:00 until Tue 29 May 2029
daily at 13:20, 4 times                      | every day at 13:20 starting Wed 16 May 2029 for 4 runs
every day in June | every day at 09:00 starting Fri 1 Jun 2029 until Sat 30 Jun 2029
@Weekly until 1 Aug                          | @weekly until Wed 1 Aug 2029
"""

TWO_READINGS = """
next Thursday            | Thu 17 May                | Thu 24 May
Saturday at 5:30         | 05:30                     | 17:30
Tuesday 6pm              | Tue 15 May                | Tue 22 May
Saturday at midnight     | Sat 19 May                | Sun 20 May
06/07/2029               | 7 Jun                     | 6 Jul
next week                | Mon 21 May                | Tue 22 May
biweekly                 | every 2 weeks             | Monday and Thursday
every third Friday       | every 3 weeks             | 3rd Friday
daily at 8 and 10pm      | 08:00 and 22:00           | 20:00 and 22:00
daily at 7pm and 9       | 09:00 and 19:00           | 19:00 and 21:00
daily at 9, 1 and 7      | 01:00, 07:00 and 09:00    | 09:00, 13:00 and 19:00
daily 10:30 and 11:30pm  | 10:30 and 23:30           | 22:30 and 23:30
weekdays for 5 days      | for 5 runs                | until Sun 20 May
EOD Friday               | 17:00                     | 23:59
end of the week          | Fri 18 May                | Sun 20 May
daily until July         | 30 Jun                    | 31 Jul
45m                      | Tue 15 May 2029 at 14:05  | every 45 minutes
"""

REFUSED = """
weekdays at 8 unless it rains          | “unless it rains” was not understood
every Monday at 8 and Friday at 4pm    | second schedule
every other weekday                    | not understood
every month on the second to last day  | counts from the end
every hour 24/7                        | “24/7”
daily at 9 Easter                      | “Easter”
in -10 minutes                         | not understood
daily at 8 for an hour                 | ends before it repeats
hourly from 8am on weekdays            | one end of the day
every 2 days on Monday                 | does not fit
daily 9am to 5pm                       | add how often
tomorrow at 10 to 6pm                  | range of times
in 2 hours tomorrow                    | already fixes the time
tomorrow morning at 4pm                | not in the morning
daily at 9:00 +02:00                   | UTC+02:00
every day twice                        | each day or in all
twice a day                            | needs 2
Monday 5 June                          | Tue 5 Jun 2029
31 June                                | no such date
at 24:30                               | not a time
this morning                           | in the past
daily until 2028-01-01                 | never fires
0 7 */31 2 1#5                         | never fires
every 9 seconds                        | 10 seconds
in 1000000000000000000000 weeks        | too long
1 June 9999                            | out of range
0 0 7 * * *                            | five fields
8am CST                                | America/Chicago
...                                    | No day or time
"""


@pytest.mark.parametrize("text, meaning", rows(ONE_OFFS) + rows(SERIES))
def test_a_phrase_is_read_as_people_mean_it(text, meaning):
    assert read(text).text == meaning


@pytest.mark.parametrize("text, first, second", rows(TWO_READINGS))
def test_two_real_readings_are_both_offered_and_each_can_be_typed_back(text, first, second):
    with pytest.raises(Ambiguous) as caught:
        read(text)
    for reading, words in zip(caught.value.readings, (first, second), strict=True):
        assert words in reading.text
        assert reading.text in str(caught.value)
        assert read(reading.text).rule.upcoming(NOW, 5) == reading.rule.upcoming(NOW, 5)


@pytest.mark.parametrize("text, cause", rows(REFUSED))
def test_a_refusal_names_its_cause(text, cause):
    with pytest.raises(ScheduleError) as caught:
        read(text)
    assert cause in str(caught.value)


def test_hours_written_with_an_h_may_be_a_time_of_day():
    with pytest.raises(Ambiguous, match="Tue 15 May 2029 at 17:30"):
        read("17h30")


def test_tomorrow_has_two_readings_in_the_small_hours():
    with pytest.raises(Ambiguous):
        read("tomorrow at noon", NOW.replace(hour=2))


def test_what_was_assumed_is_said():
    assert read("every Sunday evening").assumed == ("Evening means 18:00.",)
    assert read("Sunday").assumed == ("No time was given, so it is 09:00.",)
    assert read("Sunday at 10").assumed == ("10 means 10:00.",)
    assert read("Sunday at 10am").assumed == ()


@pytest.mark.parametrize("text", ["daily at 8 in Seoul", "KST 8am daily", "0 8 * * * (Asia/Seoul)"])
def test_a_zone_in_the_text_wins(text):
    rule = read(text).rule
    assert rule.zone == "Asia/Seoul"
    assert rule.next_after(NOW) == datetime.fromisoformat("2029-05-16T08:00+09:00")


def test_an_iso_offset_fixes_the_instant_but_not_the_zone():
    assert read("2029-07-01T08:00:00+09:00").rule.zone == ZONE


def test_a_delay_keeps_the_microseconds():
    now = NOW.replace(microsecond=123_456)
    assert read("in 2 seconds", now).rule.start == now + timedelta(seconds=2)


def test_hours_are_elapsed_and_days_follow_the_clock_across_a_change():
    eve = datetime.fromisoformat("2029-10-27T12:00+02:00")
    assert read("in 24 hours", eve).text == "Sun 28 Oct 2029 at 11:00"
    assert read("in 1 day", eve).text == "Sun 28 Oct 2029 at 12:00"


def test_the_past_is_read_when_allowed():
    assert read("2 Jan 2020 at 10am", allow_past=True).text == "Thu 2 Jan 2020 at 10:00"


def test_long_text_is_refused_unread():
    with pytest.raises(ScheduleError, match="300 characters"):
        read("tomorrow" + " " * 300)


def test_an_offered_reading_keeps_the_zone_that_was_typed():
    with pytest.raises(Ambiguous) as caught:
        read("Saturday at 4 Seoul time")
    assert [read(each.text).rule for each in caught.value.readings] == [
        each.rule for each in caught.value.readings
    ]
