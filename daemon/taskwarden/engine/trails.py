"""Reads whom tasks have been assigned to, from whichever trail the site has and we may read."""

from collections import defaultdict
from collections.abc import Collection
from typing import Self

from taskwarden.database import Connection
from taskwarden.engine.layout import Layout, may_read
from taskwarden.engine.task_search import Offer, offers
from taskwarden.engine.wall_times import wall_time_reader
from taskwarden.model.tasks import Trail


class TrailReader:
    def __init__(self, layout: Layout, *, has_links: bool, has_log: bool) -> None:
        self._layout = layout
        self._instant = wall_time_reader(layout.zone)
        self._has_links = has_links
        self._has_log = has_log

    @classmethod
    async def of(cls, connection: Connection, layout: Layout) -> Self:
        links, log = [await may_read(connection, layout, table) for table in ("act_hi_identitylink", "old_task")]
        return cls(layout, has_links=links, has_log=log)

    async def read(self, connection: Connection, ids: Collection[str]) -> dict[str, Trail]:
        """The stored procedure writes no links, so its own log counts first.

        Links without a time cannot say who had a task first, so of those only the pools are read.
        """
        layout = self._layout
        trails: defaultdict[str, Trail] = defaultdict(list)
        if self._has_links:
            dated = layout.has("act_hi_identitylink", "create_time_")
            at, wanted = ("create_time_", "user_id_ <> ''") if dated else ("null::timestamp", "user_id_ like '#%#%'")
            for task_id, assignee, since in await connection.fetch(
                f"""select task_id_, user_id_, case when user_id_ not like '#%#%' then {at} end
                    from {layout.schema}.act_hi_identitylink
                    where task_id_ = any($1::text[]) and type_ = 'assignee' and {wanted}
                    order by {at}, user_id_ not like '#%'""",
                ids,
            ):
                trails[task_id].append((assignee, since and self._instant(since)))
        if self._has_log:
            for task_id, was, became in await connection.fetch(
                f"""select task_id, old_assignee_, new_assignee_ from {layout.schema}.old_task
                    where task_id = any($1::text[]) and old_assignee_ like '#%' and new_assignee_ <> ''""",
                ids,
            ):
                trails[task_id] = [(was, None), (became, None)]
        return trails

    async def offers(self, connection: Connection, ids: Collection[str]) -> dict[str, Offer]:
        return await offers(connection, self._layout, ids, "act_hi_identitylink") if self._has_links else {}
