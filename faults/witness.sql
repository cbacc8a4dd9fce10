-- A trigger records each committed version of each task, and who wrote it. The checker trusts this, not the audit.
create schema witness;
create table witness.change (
    n bigint generated always as identity primary key,
    task_id text not null,
    case_id text not null,
    operation text not null,
    writer text not null default session_user,
    rev integer not null,
    assignee text,
    owner text,
    delegation text,
    due timestamp,
    created timestamp not null
);

create function witness.record() returns trigger language plpgsql security definer as $$
declare
    task act_ru_task := case tg_op when 'DELETE' then old else new end;
begin
    insert into witness.change (task_id, case_id, operation, rev, assignee, owner, delegation, due, created)
    values (task.id_, task.proc_inst_id_, tg_op, task.rev_, task.assignee_, task.owner_, task.delegation_,
            task.due_date_, task.create_time_);
    return null;
end $$;
create trigger witness after insert or update or delete on act_ru_task for each row execute function witness.record();

-- Transaction ids and their commit times, for a join with the audit.
create view witness.committed as
    select *, xmin::text::bigint as transaction, pg_xact_commit_timestamp(xmin) as committed from witness.change;

create view witness.engine_schema as
    select format('%s.%s %s', attrelid::regclass, attname, atttypid::regtype) as part
    from pg_attribute join pg_class c on c.oid = attrelid where relnamespace = 'public'::regnamespace and attnum > 0
    union all select format('trigger %s', tgname) from pg_trigger join pg_class c on c.oid = tgrelid
    where relnamespace = 'public'::regnamespace;
create table witness.engine_schema_before as table witness.engine_schema;
