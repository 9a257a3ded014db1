"""The form's "When": a phrase and explicit fields, settled into the one rule that is shown and stored.

The page carries what it last previewed. A phrase that differs from that is read afresh and fills the
fields; otherwise the fields count. So the preview and Save, with or without scripts, cannot disagree.
"""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from django.core import signing
from django.http import QueryDict

from scheduler import phrases
from scheduler.rules import Rule, ScheduleError, zone_named
from scheduler.web.rule_form import BLANK, RuleForm, values_of

TIMES_SHOWN = 5
# A time that passes while the form is being filled in still runs. One in a tab left open overnight does not.
GRACE = timedelta(hours=1)
_signer = signing.Signer(salt="when")


@dataclass(frozen=True)
class Preview:
    zone: str  # that phrases are read in, which a zone named in one does not change
    rule: Rule | None = None
    phrase: str = ""
    assumed: tuple[str, ...] = ()
    read_at: datetime | None = None  # None while the stored schedule is untouched

    def packed(self) -> str:
        rule, read_at = self.rule and self.rule.to_json(), self.read_at and self.read_at.isoformat()
        return _signer.sign_object([self.zone, rule, self.phrase, self.assumed, read_at], compress=True)

    @classmethod
    def unpacked(cls, text: str) -> "Preview":
        zone, rule, phrase, assumed, read_at = _signer.unsign_object(text)
        read_at = read_at and datetime.fromisoformat(read_at)
        return cls(zone, rule and Rule.from_json(rule), phrase, tuple(assumed), read_at)


class When:
    def __init__(self, data: QueryDict | None, first: Preview, now: datetime) -> None:
        """`first` is what the form opens with."""
        self.now, self.preview = now, first
        self.phrase = self.problem = ""
        self.readings: tuple[phrases.Reading, ...] = ()
        self.filled = False  # whether the phrase has just filled the fields
        if data is None:
            self.fields = RuleForm(values_of(first.rule) if first.rule else BLANK | {"zone": first.zone})
            return
        self.fields = RuleForm(data)
        self.phrase = (data.get("reading") or data.get("when", "")).strip()
        try:
            self._settle(data.get("previewed", ""), data.get("zone", "").strip())
        except ScheduleError as error:
            self.problem = str(error)
            self.readings = error.readings if isinstance(error, phrases.Ambiguous) else ()
            # So that the phrase is read again, even if it is typed back as it was.
            if self.phrase != self.preview.phrase:
                self.preview = replace(self.preview, phrase="")

    def type(self, phrase: str) -> None:
        self.phrase = phrase
        self._read_phrase(self.preview.zone, "")

    @property
    def rule(self) -> Rule | None:
        return None if self.problem else self.preview.rule

    @property
    def changed_rule(self) -> Rule | None:
        return self.rule if self.preview.read_at else None

    @property
    def read_at(self) -> datetime:
        return max(self.preview.read_at or self.now, self.now - GRACE)

    @property
    def upcoming(self) -> list[datetime]:
        if not self.rule:
            return []
        return self.rule.upcoming(self.now, TIMES_SHOWN) or self.rule.upcoming(self.read_at, 1)

    def _settle(self, packed: str, typed_zone: str) -> None:
        try:
            self.preview = Preview.unpacked(packed) if packed else self.preview
        except signing.BadSignature:
            raise ScheduleError("This form is out of date. Check the schedule, and save again.") from None
        last = self.preview
        zone = zone_named(typed_zone) if typed_zone else last.zone
        moved = zone != (last.rule.zone if last.rule else last.zone)
        if self.phrase and (moved or self.phrase != last.phrase):
            self._read_phrase(zone if moved else last.zone, typed_zone)
        else:
            self._read_fields()

    def _read_phrase(self, zone: str, typed_zone: str) -> None:
        reading = phrases.parse(self.phrase, zone=zone, now=self.now)
        self.preview = Preview(zone, reading.rule, self.phrase, reading.assumed, self.now)
        # A zone that is being typed is left as it is: "la" may be on its way to "lagos".
        same_zone = typed_zone and zone_named(typed_zone) == reading.rule.zone
        self.fields = RuleForm({**values_of(reading.rule), **({"zone": typed_zone} if same_zone else {})})
        self.filled = True

    def _read_fields(self) -> None:
        last = self.preview
        if self.fields.rule(last.rule, last.read_at or self.now) != last.rule:
            rule = self.fields.rule(last.rule, self.now)
            self.preview, self.phrase = Preview(rule.zone, rule, read_at=self.now), ""
        elif not self.phrase:
            self.preview = replace(last, phrase="", assumed=())
