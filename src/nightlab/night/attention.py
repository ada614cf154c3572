"""Studies that wait for the user, until they move on or the user dismisses them."""

from nightlab.ledger import StudyRow
from nightlab.night.records import OPEN, Diary
from nightlab.report.stops import Stop, stop_of


def stopped_studies(diary: Diary) -> dict[str, Stop]:
    """By name, newest first. One that a night may yet go on with is that night's business."""
    ledger, in_a_night = diary.ledger, set()
    for night in diary.history():
        if night.status in OPEN:
            in_a_night |= {slot.study for slot in diary.slots.all(night=night.id) if slot.pending}
    rows = [row for status in ("running", "interrupted", "stopped") for row in ledger.studies.all(status=status)]
    return {
        row.name: stop
        for row in sorted(rows, key=lambda row: -row.created)
        if row.name not in in_a_night and not is_dismissed(diary, row) and (stop := stop_of(ledger, row))
    }


def dismiss(diary: Diary, row: StudyRow) -> None:
    """Take a study off the morning's list. It comes back if it runs again."""
    with diary.ledger.transaction():
        diary.set_switch("dismissed", (diary.switch("dismissed") or {}) | {row.name: _moment(diary, row)})


def is_dismissed(diary: Diary, row: StudyRow) -> bool:
    """Whether the user has dismissed the study as it stands."""
    return (diary.switch("dismissed") or {}).get(row.name) == _moment(diary, row)


def _moment(diary: Diary, row: StudyRow) -> list[object]:
    return [row.status, row.elapsed, diary.ledger.spent(row.name)[0]]
