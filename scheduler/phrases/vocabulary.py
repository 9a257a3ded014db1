"""The words and idioms that phrases may use, each reduced to one form for the grammar."""

from scheduler.rules.wording import MONTH_NAMES, WEEKDAY_NAMES

WEEKDAYS = tuple(name[:3].lower() for name in WEEKDAY_NAMES)
MONTHS = tuple(name[:3].lower() for name in MONTH_NAMES)
DAY_PARTS = {"morning": 8, "afternoon": 15, "evening": 18, "night": 21}  # The hour each means by itself.

# Patterns match a line of tokens in which a space follows every token.
WEEKDAY = f"(?:{'|'.join(WEEKDAYS)}) "
MONTH = f"(?:{'|'.join(MONTHS)}) "
PART = f"(?:{'|'.join(DAY_PARTS)}) "
UNIT = "(?:sec|min|hour|day|week|fortnight|month|quarter|year) "

_FORMS = {
    "sec": "s secs seconds",
    "min": "m mins minute minutes",
    "hour": "h hr hrs hours",
    "day": "d days",
    "week": "w wk wks weeks",
    "fortnight": "fortnights",
    "month": "mo mos mth mths months",
    "quarter": "quarters",
    "year": "y yr yrs years",
    "time": "times x occurrence occurrences runs",
    "tue": "tues",
    "wed": "weds",
    "thu": "thur thurs",
    "sep": "sept",
    "tomorrow": "tmrw tmr tmrow tomorow tommorow tommorrow",
    "today night": "tonight tonite",
    "night": "nite",
    "noon": "midday",
    "weekday": "workday",
    "weekday night": "weeknight",
    "every weekday": "weekdays workdays",
    "every weekday night": "weeknights",
    "every weekend": "weekends",
    "every": "each",
    "every day": "daily everyday",
    "every night": "nightly",
    "every hour": "hourly",
    "every half hour": "halfhourly",
    "every week": "weekly",
    "every fortnight": "fortnightly",
    "every month": "monthly",
    "every quarter": "quarterly",
    "every year": "yearly annually",
    "every 6 month": "semiannually",
    "1 time": "once",
    "2 time": "twice",
    "3 time": "thrice",
    "a": "an",
    "at": "@",
    "and": "& plus",
    "to": "through thru",
    "until": "till til untill ending ends",
    "starting": "starts beginning begins commencing effective",
    "this": "coming upcoming",
    "last": "final",
    "except": "excluding",
    "alternate": "alternating",
    ",": ". ; ! ? ( ) [ ] \" '",
}
SYNONYMS = {word: form for form, words in _FORMS.items() for word in words.split()}
SYNONYMS |= {name.lower(): name[:3].lower() for name in WEEKDAY_NAMES + MONTH_NAMES}
SYNONYMS |= {f"{name.lower()}s": f"every {name[:3].lower()}" for name in WEEKDAY_NAMES}
SYNONYMS |= {f"{part}s": f"every {part}" for part in DAY_PARTS}

# Zones that are also plain words count only in capitals or before "time".
PLAIN_WORDS = {
    "christmas",
    "easter",
    "wake",
    "midway",
    "reunion",
    "eat",
    "wet",
    "met",
    "universal",
    "la",
    "et",
}

_DAY_NAME = f"(?:{WEEKDAY}|weekday |weekend |{PART})"
_PERIOD = f"(?:this |next |every )?(?:month |quarter |year |{MONTH})"

# Applied in order, after numbers have become digits and every ordinal ends in "th".
IDIOMS = (
    (r"(?:, ){2,}", ", "),
    (r"the (\d{1,2}) (?!time |min |hour )", r"\1th "),
    (r"the (?!last (?:week|month|year) )", ""),
    (r"(?:please|sharp|exactly|precisely) ", ""),
    (r"(at|in|every) (?:about|around|approximately|roughly|~) ", r"\1 "),
    (r"around (?=\d|noon|midnight)", "at "),
    (r"(?:run|repeat|repeats|repeating|recurring|at) (?=every )", ""),
    (r"(?:in )?(?:my )?local time |my time ", ""),
    (r"this this ", "this "),
    (r"every (?:every|single) ", "every "),
    (r"(?:working|business|work|week) (?:- )?day ", "weekday "),
    (r"(?:bi (?:- )?every |bi)(week|month|year)(?:ly)? ", r"bi \1 "),
    (r"biannually ", "bi year "),
    (r"semi (?:- )?every year ", "every 6 month "),
    (r"semi (?:- )?every month |semimonthly ", "2 time every month "),
    (r"mid (?:- )?(day|night) ", r"mid\1 "),
    (r"(?:12|12:00) (?:oclock )?(?:noon|midday) |midday ", "noon "),
    (r"(?:12|12:00) (?:oclock )?midnight ", "midnight "),
    (r"day after tomorrow ", "overmorrow "),
    (r"(?:right now|immediately) ", "now "),
    (r"(?:later|later on) (?=today \w|today , \w)", ""),
    # Fractions.
    (rf"(\d+|half|quarter) - (?={UNIT}|every hour )", r"\1 "),
    (r"(\d+|half|quarter) every hour ", r"every \1 hour "),
    (rf"a ({UNIT})and a half ", r"1.5 \1"),
    (rf"(\d+) ({UNIT})and a half ", r"\1.5 \2"),
    (rf"every ({UNIT})and a half ", r"every 1.5 \1"),
    (rf"(\d+) (?:and )?(?:a half|1/2) (?={UNIT})", r"\1.5 "),
    (rf"(?:a )?(?:half|1/2) (?:a )?(?={UNIT})", "0.5 "),
    (r"3 quarter of a hour ", "45 min "),
    (r"(?:a )?quarter (?:of )?(?:a )?hour ", "15 min "),
    (rf"a (?={UNIT})", "1 "),
    # Times of day.
    (r"half (?:- )?past ", "30 past "),
    (r"(?:a |1 )?quarter (?:- )?(?:past|after) ", "15 past "),
    (r"(?<!every )(?:a |1 )?quarter (?:- )?(?:to|until|before) ", "15 min to "),
    (r"(?<!every )(\d+) (?:min )?after (?=\d|noon|midnight|hour|every hour)", r"\1 past "),
    (r"(?<!every )(\d+) (?:min )?before (?=\d|noon|midnight|hour|every hour)", r"\1 min to "),
    (r"at (5|10|20|25) to (?!\S+ [ap]m )", r"at \1 min to "),
    (r"(\d{1,2}) (?:oh|o) (\d) ", r"\1:0\2 "),
    (r"(\d\d?:\d\d|at \d{4}) hour ", r"\1 "),
    (r"at (\d\d?) hour (\d\d) ", r"at \1:\2 "),
    (r"at (\d\d?) hour ", r"at \1:00 "),
    (r"(?:at )?top of (?:hour|every hour) ", "every hour at :00 "),
    (r"every hour every hour at :00 ", "every hour at :00 "),
    (r"on hour ", "at :00 "),
    (r"on (?:0.5 hour|half hour) ", "at :30 "),
    (r"every (?=noon |midnight |[\d:]+ [ap]m )", "every day at "),
    (rf"(today|tomorrow|every day|weekday|{PART[:-1]}) (?=\d\d?(?:\.\d\d)? (?:$|, ))", r"\1 at "),
    (r"(?=\d\d?(?:\.\d\d)? (?:today|tomorrow) )(?<=^ )(\S+) ", r"at \1 "),
    (rf"({PART})at ([\d:]+ )(?:, )?and (?:every )?({PART})at ([\d:]+ )", r"\1and \3at \2and \4"),
    (r"between (.+?) and ", r"from \1 to "),
    # Days.
    (rf"(?:at )?end of (?={_PERIOD})", "last day of "),
    (rf"(?:at )?(?:start|starting) of (?={_PERIOD})", "1th day of "),
    (r"month (?:- )?end ", "last day of month "),
    (r"last day of (every |this |next )?year ", r"31 dec \1year "),
    (r"1th (?:day )?of (every |this |next )?year ", r"1 jan \1year "),
    (r"(dec|jan) year ", r"\1 "),
    (r"(?<!every )(?<!other )of quarter ", "of every quarter "),
    (rf"(\d\d?) - ({MONTH})- (?=\d{{4}} )", r"\1 \2"),
    (rf"(\d\d?) - (?={MONTH})", r"\1 "),
    (rf"(?<!from )(?<!starting )({WEEKDAY})until (?={WEEKDAY}(?!\d\d?(?:th)? {MONTH}|{MONTH}))", r"\1to "),
    (r"min - f ", "mon to fri "),
    (r"(?:on |every )?alternate (?:every )?", "every 2 "),
    (r"every other (?:every )?", "every 2 "),
    (r"(every \d+|\d+th|last) every (?=" + _DAY_NAME + ")", r"\1 "),
    # Bounds.
    (r"(?:but not|but|apart from|not|except for) ", "except "),
    (r"(?:start|begin|as of|as from) ", "starting "),
    (r"starting from ", "starting "),
    (r"up (?:to|until) ", "until "),
    (r"(?:stop|stopping|end|until) after (?=\d+ (?:time|run) )", "for "),
    (r"(\d+) run ", r"\1 time "),
    (r"(?:just |only )?1 time (?:only )?(?=every )", ""),
)
