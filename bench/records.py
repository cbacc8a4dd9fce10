"""Gives a seeded site the records of a daemon that has run there from the start, by plain SQL.

It has seen every open task, given out each case's last three steps, and escalated what is overdue. One case in a
hundred began under shadow mode. For every hundred tasks there is a dead letter, a dead job and an act in the console.
"""

import asyncio

from bench.cases import STEPS, ZONE
from bench.harness import connected
from bench.questions import CASE, RARE_EVERY

_SESSION = "set synchronous_commit = off; set work_mem = '256MB'"
# Neighbours are in different pools, so one is never barred from the other's case.
_STAFF = """(select id collate "default" as assignee_, pools[1] as pool,
                    coalesce(lead(id) over (order by id), lag(id) over (order by id)) as neighbour
             from taskwarden.person) staff"""
_DUE = f"(due_date_ at time zone '{ZONE}')"
_BEGAN = f"(start_time_ at time zone '{ZONE}')"
_SERIAL = "(1000 * date_part('epoch', at))::bigint"

_WATCHES = f"""
    insert into taskwarden.watch (shadow, task_id, rev, rules, case_id, pool, holder, waiting, deadline, held, counted,
                                  given_by, assignee)
    select false, id_, rev_, {{rules}}, proc_inst_id_, pool, assignee_, false, {_DUE}, false, {_DUE} < now(),
           'allocate', assignee_
    from act_ru_task join {_STAFF} using (assignee_);

    insert into taskwarden.workload select false, holder, count(*), 0, 0 from taskwarden.watch group by holder"""

_AUDIT = f"""
    with escalated as (select * from act_ru_task join {_STAFF} using (assignee_) where {_DUE} < now()),
    in_shadow as (select * from act_hi_taskinst where task_def_key_ = '{STEPS[0]}' order by id_ limit {{rare}}),
    moves (shadow, at, task, instance, handler, was, became) as (
        select false, {_BEGAN}, id_, proc_inst_id_, 'allocate', pool,
               case when {_DUE} < now() then neighbour else assignee_ end
        from act_hi_taskinst join {_STAFF} using (assignee_) where task_def_key_ <> '{STEPS[0]}'
        union all
        select false, {_DUE}, id_, proc_inst_id_, 'escalate', neighbour, assignee_ from escalated
        union all
        select true, {_BEGAN}, id_, proc_inst_id_, 'allocate', pool,
               case when id_ < '8' then assignee_ else neighbour end
        from in_shadow join {_STAFF} using (assignee_)
        order by 2)
    insert into taskwarden.audit
    select shadow, {_SERIAL}, at, 0, task, instance, handler, null, 'assign', was, became,
           case handler when 'allocate' then format('{{allocated}}', was) else '{{escalated}}' end::json
    from moves;

    update taskwarden.site set serial = {_SERIAL} from now() as at"""
_REASONS = {
    "allocated": '{"code":"allocated","facts":{"pool":"%s","strategy":"round_robin"}}',
    "escalated": '{"code":"to_person","facts":{"policy":1,"at":"due"}}',
}

_ENDINGS = f"""
    insert into taskwarden.outcome
    select false, end_time_ at time zone '{ZONE}', id_, 'met' from act_hi_taskinst where task_def_key_ = '{STEPS[-2]}'
    union all
    select false, deadline, task_id collate "default", 'timeout' from taskwarden.watch where counted
    order by 2;

    insert into taskwarden.receipt
    select task_id, 0, task_id, 'mail', 'escalated', holder, deadline, 'sent', deadline, false
    from taskwarden.watch where counted"""

_RARITIES = f"""
    create temporary table chosen as
    select *, row_number() over () as number, now() - row_number() over () * interval '1 minute' as at
    from (select * from taskwarden.watch
          where case_id <> (select id_ collate "C" from act_ru_execution where business_key_ = '{CASE}')
          order by task_id limit {{rare}}) watches;

    insert into taskwarden.outbox (id, channel, kind, task_id, recipient, payload, created, dead)
    select task_id, 'mail', 'assigned', task_id, holder, json_build_object('task', task_id), at, true
    from chosen where number % 2 = 0;

    insert into taskwarden.dead_letter (id, kind, task_id, origin, body, cause, attempts, first_at, last_at)
    select 'delivery-' || seq, 'delivery', task_id, 'channel mail', payload::text::bytea, 'The mailbox is full.', 5,
           created, created
    from taskwarden.outbox
    union all
    select 'message-' || number, 'message', null, 'http',
           json_build_object('type', 'TASK_ASSIGNED', 'taskId', task_id)::text::bytea,
           'It could not be read.', 1, at, at
    from chosen where number % 2 = 1;

    insert into taskwarden.act (at, shadow, actor, signed_in_by, address, action, subject, details, outcome)
    select at, false, 'supervisor', 'session', '127.0.0.1', 'reassign', task_id, json_build_object('to', holder), 'done'
    from chosen order by at;

    with failed as (delete from act_ru_timer_job
                    where process_instance_id_ in (select case_id collate "default" from chosen) returning *)
    insert into act_ru_deadletter_job ({{job}}, exception_msg_) select {{job}}, 'The archive refused.' from failed"""
_JOB = """id_, rev_, type_, execution_id_, process_instance_id_, proc_def_id_, element_id_, duedate_, handler_type_,
          handler_cfg_, create_time_, tenant_id_"""


async def add_records(url: str, tasks: int, rules: int) -> None:
    """`rules` is the fingerprint of the site's settings, so that a sweep finds nothing to do."""

    async def run(*scripts: str) -> None:
        async with connected(url) as connection:
            for script in (_SESSION, *scripts):
                await connection.execute(script.format(rules=rules, rare=tasks // RARE_EVERY, job=_JOB, **_REASONS))

    await asyncio.gather(run(_AUDIT), run(_WATCHES, _ENDINGS, _RARITIES))
