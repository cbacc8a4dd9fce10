-- The assignee as the engine has it, and whether the task ever came to us with #role#department.
alter table taskwarden.watch add assignee text, add had_placeholder boolean not null default false;
update taskwarden.watch w set had_placeholder = true
where pool is not null and (select was like '#%#%' from taskwarden.audit
                            where task_id = w.task_id and shadow = w.shadow and action = 'assign'
                            order by serial, position limit 1);

-- Whether the record names someone whom the engine's history does not.
-- The record is written with every allocation and seldom searched, so the server need not parse it each time.
alter table taskwarden.case_record add beyond_history boolean not null default true, alter record type text;

-- Who had the task when its deadline ended.
alter table taskwarden.outcome add holder text;

-- Someone had a task from which four eyes barred them. `at` is when we first saw it.
create table taskwarden.breach (
    shadow boolean not null,
    at timestamptz not null,
    case_id text collate "C" not null,
    task_id text collate "C" not null,
    person text collate "C" not null,
    process text not null,
    step text,
    code text not null,
    told boolean not null,
    primary key (case_id, task_id, person, shadow)
);
create index breach_told on taskwarden.breach (at) where told;

-- Such an entry goes out in a digest, even on a channel that makes none of other notices.
alter table taskwarden.outbox add in_digest boolean not null default false;
create index outbox_gathering on taskwarden.outbox (channel, due_at) where in_digest and due_at is not null;
