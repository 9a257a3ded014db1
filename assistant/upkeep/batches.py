"""Deletes any number of rows without keeping another writer waiting."""

import time
from collections.abc import Callable

from django.db import transaction
from django.db.models import QuerySet

# How long one transaction should take. Rows differ too much in what hangs from them for a fixed count.
TARGET_SECONDS = 0.15
# In a smaller batch, building the queries takes longer than running them.
SMALLEST_SIZE, LARGEST_SIZE = 100, 900
# SQLite has no queue for its lock. A waiting writer looks again at least this often.
GAP_SECONDS = 0.1


def delete(rows: QuerySet, before: Callable[[QuerySet], object] | None = None) -> int:
    """Returns how many went. `before` sees each batch, in its transaction."""
    rows, count, size = rows.order_by("pk"), 0, SMALLEST_SIZE
    ahead = rows
    while ids := list(ahead.values_list("pk", flat=True)[:size]):
        began = time.monotonic()
        with transaction.atomic():
            batch = rows.filter(pk__in=ids)  # Asked again, since a row may be in use by now.
            if before:
                before(batch)
            count += batch.delete()[1].get(rows.model._meta.label, 0)
        if len(ids) < size:
            break
        took = time.monotonic() - began
        size = max(SMALLEST_SIZE, min(int(size * TARGET_SECONDS / took), 2 * size, LARGEST_SIZE))
        ahead = rows.filter(pk__gt=ids[-1])
        time.sleep(min(took, GAP_SECONDS))
    return count
