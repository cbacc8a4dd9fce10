-- One row. Every write that depends on a snapshot locks it, checks its stamp and leaves a new one.
create table taskwarden.site (
    only_row boolean primary key default true check (only_row),
    stamp bigint not null default 0,
    serial bigint not null default 0,
    reserved_until timestamptz,
    directory_version bigint not null default 0,
    directory_at timestamptz,
    engine_schema text
) with (fillfactor = 10);
insert into taskwarden.site default values;

-- When each rule, such as a deadline policy, went live.
create table taskwarden.rule (
    shadow boolean,
    key text,
    since timestamptz not null,
    primary key (shadow, key)
);

create table taskwarden.lease (
    name text primary key,
    holder text not null,
    until timestamptz not null
);

create table taskwarden.turn (
    shadow boolean,
    tenant text collate "C",
    pool text collate "C",
    turn json not null,
    serial bigint not null,
    primary key (shadow, tenant, pool)
) with (fillfactor = 50);

-- One row for each open task. A timer is its wake_at.
create table taskwarden.watch (
    shadow boolean not null,
    task_id text collate "C" not null,
    rev integer not null,
    rules integer not null,
    case_id text collate "C",
    pool text,
    holder text,
    waiting boolean not null,
    wake_at timestamptz,
    deadline timestamptz,
    held boolean not null,
    counted boolean not null,
    state json,
    memo json,
    primary key (task_id, shadow)
) with (fillfactor = 85);
create index watch_wake on taskwarden.watch (wake_at) where wake_at is not null;
create index watch_waiting on taskwarden.watch (case_id) where waiting;
create index watch_overdue on taskwarden.watch (deadline) where counted or held;

create table taskwarden.case_record (
    shadow boolean not null,
    case_id text collate "C" not null,
    record json not null,
    primary key (case_id, shadow)
);

create table taskwarden.audit (
    shadow boolean not null,
    serial bigint not null,
    at timestamptz not null,
    position integer not null,
    task_id text collate "C" not null,
    case_id text collate "C",
    handler text not null,
    ordered_by text,
    action text not null,
    was text,
    became text,
    reason json not null,
    primary key (task_id, serial, position)
);

-- How each deadline ended: timeout, met, cancelled or unknown.
create table taskwarden.outcome (
    shadow boolean not null,
    at timestamptz not null,
    task_id text collate "C" not null,
    outcome text not null,
    primary key (at, task_id, shadow)
);

create table taskwarden.dead_letter (
    id text collate "C" primary key,
    kind text not null,
    task_id text collate "C",
    origin text not null,
    body bytea not null,
    cause text not null,
    attempts integer not null,
    retry_at timestamptz,
    first_at timestamptz not null,
    last_at timestamptz not null,
    shadow boolean not null default false
);
