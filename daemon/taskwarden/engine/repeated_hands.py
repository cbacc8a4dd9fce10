"""Finds the running cases in which someone appears twice. Whether four eyes forbids that is judged elsewhere.

It reads each table once, and sorts hashes, not texts. Two that collide only add a case to those that are judged.
"""

from collections.abc import Iterable

from taskwarden.database import Connection
from taskwarden.engine.layout import Layout
from taskwarden.engine.searches import Search
from taskwarden.model.four_eyes import FourEyesSettings
from taskwarden.model.matching import Match

_HASH = 'hashtext(lower({0} collate "C"))'.format  # of a person, in any letter case
_PERSON = f"case when {{0}} not like '#%#%' then {_HASH('{0}')} end".format


async def repeated_hands(
    connection: Connection,
    layout: Layout,
    rule: FourEyesSettings,
    applicants_steps: list[tuple[str, str]],
    recorded: tuple[str, str] | None,
    most: int,
) -> list[tuple[str, int]]:
    """Each with about how many tasks it has. Those where it was at different steps come first, as the rest are mostly
    send-backs.

    `applicants_steps` are by definition. `recorded` are two queries: for further holders (case_id, task, step and
    person), and for the cases with a breach on record.
    """
    schema, search = layout.schema, Search(layout, "", "")
    executions = f"{schema}.act_ru_execution"
    exempt = _exemptions(search, rule.lifted)
    if applicants_steps:
        steps = search.value([step for _, step in applicants_steps], "text[]")
        places = search.value([" ".join(place) for place in applicants_steps], "text[]")
        exempt.append(f"(task_def_key_ = any({steps}) and proc_def_id_ || ' ' || task_def_key_ = any({places}))")
    guarded = f"not coalesce({' or '.join([*exempt, 'false'])}, false)"
    roots = f"{executions} where parent_id_ is null and super_exec_ is null"

    # A hand is an instance, a person and a step, and whether it could be a breach or can only bar another.
    def hands(table: str, condition: str) -> str:
        people = [column for column in ("assignee_", "completed_by_", "owner_") if layout.has(table, column)]
        holder = f"coalesce({', '.join(people[:-1])})"
        others = [_PERSON(f"nullif({column}, {holder})") for column in people[1:]]
        return f"""select instance, person, step, guarded and person = holder from (
                       select hashtextextended(proc_inst_id_, 0) as instance, {_HASH(holder)} as holder,
                              {guarded} as guarded, coalesce(hashtext(task_def_key_), 1) as step,
                              unnest(array_remove(array[{", ".join([_PERSON(holder), *others])}], null)) as person
                       from {schema}.{table} where {condition}) people"""

    starters = f"select hashtextextended(id_, 0), {_HASH('start_user_id_')}, 0, false from {roots}"
    if not layout.has("act_ru_execution", "start_user_id_"):
        starters = f"""select hashtextextended(proc_inst_id_, 0), {_HASH("user_id_")}, 0, false
                       from {schema}.act_ru_identitylink where type_ = 'starter'"""
    parts = [starters, hands("act_ru_task", "proc_inst_id_ is not null")]
    calls = f"""select called.id_, call.proc_inst_id_ from {executions} called
                join {executions} call on call.id_ = called.super_exec_ where called.super_exec_ is not null"""
    if layout.has_history and layout.has("act_hi_procinst"):
        # What ended before the oldest running process began is of no interest. The hour is for a change of clocks.
        oldest = f"(select min(start_time_) - interval '1 hour' from {schema}.act_hi_procinst where end_time_ is null)"
        parts.append(hands("act_hi_taskinst", f"end_time_ >= {oldest}"))
        calls += f""" union select id_, super_process_instance_id_ from {schema}.act_hi_procinst
                      where super_process_instance_id_ is not null and end_time_ >= {oldest}"""
    if rule.applicant:
        parts.append(
            f"""select hashtextextended(proc_inst_id_, 0), {_HASH("coalesce(text_, long_::text)")}, 0, false
                from {schema}.act_ru_variable where name_ = any({search.value(rule.applicant, "text[]")})"""
        )
    if recorded:
        parts.append(
            f"""select hashtextextended(case_id, 0), {_HASH("person")}, coalesce(hashtext(step), 1), false
                from ({recorded[0]}) r where not exists (select from {schema}.act_ru_task where id_ = task)"""
        )
    on_record = (
        f"union all select hashtextextended(id, 0) >> 32, true, 0 from ({recorded[1]}) b (id)" if recorded else ""
    )
    rows = await connection.fetch(
        f"""with recursive calls (id, caller) as ({calls}),
            below (id, root) as (
                select id, caller from calls where not exists (select from calls above where above.id = calls.caller)
                union all
                select calls.id, root from below join calls on caller = below.id),
            repeated as materialized (  -- the upper half of a pair is that of its case
                select pair >> 32 as case_hash, min(step) <> max(step) as differ, count(*) as hands from (
                    select coalesce(hashtextextended(root, 0), instance) # (person::bigint & 4294967295) as pair,
                           step, guarded
                    from ({" union all ".join(parts)}) hand (instance, person, step, guarded)
                    left join below on hashtextextended(id, 0) = instance
                    where person is not null order by 1) sorted
                group by pair having count(*) > 1 and bool_or(guarded)
                {on_record})
            select id, greatest(hands::bigint, (select count(*) from {schema}.act_ru_task where proc_inst_id_ = id))
            from (select id_ as id, sum(hands) as hands, bool_or(differ) as differ
                  from (select id_ from {roots} and exists (select from repeated)) running
                  join repeated on case_hash = hashtextextended(id_, 0) >> 32
                  group by 1 order by 3 desc, 1 limit {most:d}) suspect
            order by differ desc, id""",
        *search.arguments,
    )
    return [(case, tasks) for case, tasks in rows]


def _exemptions(search: Search, lifted: Iterable[Match]) -> list[str]:
    """For the steps that are sure to be exempt, so that they do not crowd out the others."""
    conditions = []
    for match in lifted:
        if match.tenant is None:
            process = search.is_of_process(list(match.process)) if match.process is not None else "true"
            step = "true" if match.step is None else f"task_def_key_ = any({search.value(match.step, 'text[]')})"
            conditions.append(f"({process} and {step})")
    return conditions
