CREATE SCHEMA taskwarden;
CREATE FUNCTION taskwarden.follow(ahead bigint) RETURNS bigint
    LANGUAGE plpgsql
    SET lock_timeout TO '1s'
    AS $$
declare
    last_serial bigint;
begin
    perform pg_advisory_xact_lock_shared(ahead);
    select serial into last_serial from taskwarden.site where stamp = ahead for no key update skip locked;
    if not found then
        raise lock_not_available using message = 'Taskwarden will decide this batch again: another write came between';
    end if;
    return last_serial;
end $$;
CREATE TABLE taskwarden.absence (
    person text NOT NULL COLLATE pg_catalog."C",
    starts timestamp with time zone NOT NULL,
    ends timestamp with time zone,
    substitute text,
    entered_by text,
    id bigint NOT NULL
);
ALTER TABLE taskwarden.absence ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME taskwarden.absence_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE taskwarden.act (
    id bigint NOT NULL,
    at timestamp with time zone NOT NULL,
    shadow boolean NOT NULL,
    actor text NOT NULL,
    signed_in_by text NOT NULL,
    address text NOT NULL,
    action text NOT NULL,
    subject text NOT NULL,
    details json NOT NULL,
    outcome text
);
ALTER TABLE taskwarden.act ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME taskwarden.act_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE taskwarden.attempt (
    id bigint NOT NULL,
    channel text NOT NULL COLLATE pg_catalog."C",
    recipient text COLLATE pg_catalog."C",
    at timestamp with time zone NOT NULL,
    failed boolean DEFAULT false NOT NULL
);
ALTER TABLE taskwarden.attempt ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME taskwarden.attempt_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE taskwarden.audit (
    shadow boolean NOT NULL,
    serial bigint NOT NULL,
    at timestamp with time zone NOT NULL,
    "position" integer NOT NULL,
    task_id text NOT NULL COLLATE pg_catalog."C",
    case_id text COLLATE pg_catalog."C",
    handler text NOT NULL,
    ordered_by text,
    action text NOT NULL,
    was text,
    became text,
    reason json NOT NULL
);
CREATE TABLE taskwarden.case_record (
    shadow boolean NOT NULL,
    case_id text NOT NULL COLLATE pg_catalog."C",
    record json NOT NULL
);
CREATE TABLE taskwarden.dead_letter (
    id text NOT NULL COLLATE pg_catalog."C",
    kind text NOT NULL,
    task_id text COLLATE pg_catalog."C",
    origin text NOT NULL,
    body bytea NOT NULL,
    cause text NOT NULL,
    attempts integer NOT NULL,
    retry_at timestamp with time zone,
    first_at timestamp with time zone NOT NULL,
    last_at timestamp with time zone NOT NULL,
    shadow boolean DEFAULT false NOT NULL
);
CREATE TABLE taskwarden.department (
    id text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL,
    parent text,
    head text
);
CREATE TABLE taskwarden.directory_status (
    only_row boolean DEFAULT true NOT NULL,
    confirmed_at timestamp with time zone,
    failure text,
    CONSTRAINT directory_status_only_row_check CHECK (only_row)
);
CREATE TABLE taskwarden.early_return (
    person text NOT NULL COLLATE pg_catalog."C",
    starts timestamp with time zone NOT NULL,
    ends timestamp with time zone,
    at timestamp with time zone NOT NULL,
    entered_by text NOT NULL,
    id bigint NOT NULL
);
ALTER TABLE taskwarden.early_return ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME taskwarden.early_return_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE taskwarden.engine_offset (
    only_row boolean DEFAULT true NOT NULL,
    minutes integer[] NOT NULL,
    at timestamp with time zone NOT NULL,
    task_ids text[] NOT NULL,
    CONSTRAINT engine_offset_only_row_check CHECK (only_row)
);
CREATE TABLE taskwarden.lease (
    name text NOT NULL,
    holder text NOT NULL,
    until timestamp with time zone NOT NULL
);
CREATE TABLE taskwarden.migration (
    version integer NOT NULL,
    at timestamp with time zone DEFAULT now()
);
CREATE TABLE taskwarden.outbox (
    seq bigint NOT NULL,
    id text NOT NULL COLLATE pg_catalog."C",
    channel text NOT NULL COLLATE pg_catalog."C",
    kind text NOT NULL,
    task_id text COLLATE pg_catalog."C",
    recipient text COLLATE pg_catalog."C",
    payload json NOT NULL,
    created timestamp with time zone NOT NULL,
    due_at timestamp with time zone,
    digest bigint,
    failure json,
    dead boolean DEFAULT false NOT NULL,
    busy_until timestamp with time zone,
    answer json
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='5000');
ALTER TABLE taskwarden.outbox ALTER COLUMN seq ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME taskwarden.outbox_seq_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE taskwarden.outcome (
    shadow boolean NOT NULL,
    at timestamp with time zone NOT NULL,
    task_id text NOT NULL COLLATE pg_catalog."C",
    outcome text NOT NULL
);
CREATE TABLE taskwarden.pause (
    name text NOT NULL,
    since timestamp with time zone NOT NULL,
    actor text NOT NULL
);
CREATE TABLE taskwarden.person (
    id text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL,
    departments text[] NOT NULL,
    pools text[] NOT NULL,
    manager text,
    active boolean NOT NULL,
    email text,
    phone text,
    skills text[] NOT NULL,
    weight double precision NOT NULL,
    tenant text,
    dingtalk text,
    wecom text,
    feishu text
);
CREATE TABLE taskwarden.queue (
    shadow boolean NOT NULL,
    task_id text NOT NULL COLLATE pg_catalog."C",
    pool text NOT NULL COLLATE pg_catalog."C",
    capacity integer NOT NULL,
    priority integer NOT NULL,
    due timestamp with time zone,
    created timestamp with time zone NOT NULL
);
CREATE TABLE taskwarden.receipt (
    task_id text NOT NULL COLLATE pg_catalog."C",
    seq bigint NOT NULL,
    id text NOT NULL,
    channel text NOT NULL,
    kind text NOT NULL,
    recipient text,
    created timestamp with time zone NOT NULL,
    outcome text NOT NULL,
    at timestamp with time zone NOT NULL,
    in_digest boolean NOT NULL
);
CREATE TABLE taskwarden.rule (
    shadow boolean NOT NULL,
    key text NOT NULL,
    since timestamp with time zone NOT NULL
);
CREATE TABLE taskwarden.site (
    only_row boolean DEFAULT true NOT NULL,
    stamp bigint DEFAULT 0 NOT NULL,
    serial bigint DEFAULT 0 NOT NULL,
    reserved_until timestamp with time zone,
    directory_version bigint DEFAULT 0 NOT NULL,
    directory_at timestamp with time zone,
    engine_schema text,
    CONSTRAINT site_only_row_check CHECK (only_row)
)
WITH (fillfactor='10');
CREATE TABLE taskwarden.swept (
    shadow boolean NOT NULL,
    began timestamp with time zone NOT NULL
);
CREATE TABLE taskwarden.taking (
    minute timestamp with time zone NOT NULL,
    tasks integer NOT NULL
)
WITH (fillfactor='50');
CREATE TABLE taskwarden.turn (
    shadow boolean NOT NULL,
    tenant text NOT NULL COLLATE pg_catalog."C",
    pool text NOT NULL COLLATE pg_catalog."C",
    turn json NOT NULL,
    serial bigint NOT NULL
)
WITH (fillfactor='50');
CREATE TABLE taskwarden.turn_takeover (
    shadow boolean NOT NULL,
    at timestamp with time zone NOT NULL
);
CREATE TABLE taskwarden.watch (
    shadow boolean NOT NULL,
    task_id text NOT NULL COLLATE pg_catalog."C",
    rev integer NOT NULL,
    rules integer NOT NULL,
    case_id text COLLATE pg_catalog."C",
    pool text,
    holder text,
    waiting boolean NOT NULL,
    wake_at timestamp with time zone,
    deadline timestamp with time zone,
    held boolean NOT NULL,
    counted boolean NOT NULL,
    state json,
    memo json,
    given_by text
)
WITH (fillfactor='85');
CREATE TABLE taskwarden.workload (
    shadow boolean NOT NULL,
    person text NOT NULL COLLATE pg_catalog."C",
    open integer NOT NULL,
    given bigint NOT NULL,
    serial bigint NOT NULL
)
WITH (fillfactor='50');
INSERT INTO taskwarden.audit VALUES (false, 1, '2026-03-02 09:00:00+00', 0, 'placed', '8aa6a077-4840-4cab-820f-6e665a2cc234', 'allocate', NULL, 'assign', '#clerk#north', '007', '{"code":"allocated","facts":{"pool":"#clerk#north","strategy":"round_robin"}}');
INSERT INTO taskwarden.audit VALUES (false, 1, '2026-03-02 09:00:00+00', 1, 'placed', '8aa6a077-4840-4cab-820f-6e665a2cc234', 'escalate', NULL, 'set_due', NULL, '2026-03-03T09:00:00+00:00', '{"code":"deadline_given","facts":{"policy":1,"calendar":null}}');
INSERT INTO taskwarden.audit VALUES (false, 2, '2026-03-02 09:00:00+00', 0, 'grouped', '6e5feb01-8f6d-4cab-99dc-5c839ad389ea', 'allocate', NULL, 'assign', NULL, '008', '{"code":"allocated","facts":{"pool":"#clerk#north","strategy":"round_robin"}}');
INSERT INTO taskwarden.audit VALUES (false, 2, '2026-03-02 09:00:00+00', 1, 'grouped', '6e5feb01-8f6d-4cab-99dc-5c839ad389ea', 'escalate', NULL, 'set_due', NULL, '2026-03-03T09:00:00+00:00', '{"code":"deadline_given","facts":{"policy":1,"calendar":null}}');
INSERT INTO taskwarden.audit VALUES (false, 3, '2026-03-02 09:00:00+00', 0, 'own', 'f5065bcf-f2a8-41e2-b194-11c427def88e', 'escalate', NULL, 'set_due', NULL, '2026-03-03T09:00:00+00:00', '{"code":"deadline_given","facts":{"policy":1,"calendar":null}}');
INSERT INTO taskwarden.audit VALUES (false, 4, '2026-03-02 09:00:00+00', 0, 'forgotten', '028ecf59-e8c5-4587-8986-0dac1f4a8c06', 'allocate', NULL, 'assign', '#clerk#north', '007', '{"code":"allocated","facts":{"pool":"#clerk#north","strategy":"round_robin"}}');
INSERT INTO taskwarden.audit VALUES (false, 4, '2026-03-02 09:00:00+00', 1, 'forgotten', '028ecf59-e8c5-4587-8986-0dac1f4a8c06', 'escalate', NULL, 'set_due', NULL, '2026-03-03T09:00:00+00:00', '{"code":"deadline_given","facts":{"policy":1,"calendar":null}}');
INSERT INTO taskwarden.case_record VALUES (false, '028ecf59-e8c5-4587-8986-0dac1f4a8c06', '{"holdings":{"forgotten":["forgotten","47f6c79e-d27b-4f56-a139-aaf17bc7e7a3","check","007",null,null,"2026-03-02T17:00:00",false,false]}}');
INSERT INTO taskwarden.department VALUES ('north', '', 'city', NULL);
INSERT INTO taskwarden.department VALUES ('city', '', 'state', NULL);
INSERT INTO taskwarden.department VALUES ('state', '', NULL, NULL);
INSERT INTO taskwarden.directory_status VALUES (true, '2026-03-02 09:00:00+00', NULL);
INSERT INTO taskwarden.migration VALUES (1, '2027-01-04 16:23:51.723126+00');
INSERT INTO taskwarden.migration VALUES (2, '2027-01-04 16:23:51.723126+00');
INSERT INTO taskwarden.migration VALUES (3, '2027-01-04 16:23:51.723126+00');
INSERT INTO taskwarden.migration VALUES (4, '2027-01-04 16:23:51.723126+00');
INSERT INTO taskwarden.migration VALUES (5, '2027-01-04 16:23:51.723126+00');
INSERT INTO taskwarden.migration VALUES (6, '2027-01-04 16:23:51.723126+00');
INSERT INTO taskwarden.migration VALUES (7, '2027-01-04 16:23:51.723126+00');
INSERT INTO taskwarden.migration VALUES (8, '2027-01-04 16:23:51.723126+00');
INSERT INTO taskwarden.migration VALUES (9, '2027-01-04 16:23:51.723126+00');
INSERT INTO taskwarden.outbox OVERRIDING SYSTEM VALUE VALUES (1, '8a86884cdede9bd79928f55bbca89030', 'oa', 'assigned', 'placed', '007', '{"task":{"id":"placed","name":"review","process":"claim","step":"review","processInstanceId":"8aa6a077-4840-4cab-820f-6e665a2cc234","caseId":"8aa6a077-4840-4cab-820f-6e665a2cc234","businessKey":null,"tenant":"","assignee":"007","owner":null,"priority":50,"created":"2026-03-02T09:00:00+00:00","due":"2026-03-03T09:00:00+00:00"},"facts":{"pool":"#clerk#north"},"names":{}}', '2026-03-02 09:00:00+00', '2026-03-02 09:00:00+00', NULL, NULL, false, NULL, NULL);
INSERT INTO taskwarden.outbox OVERRIDING SYSTEM VALUE VALUES (2, '673d136b6b5d2075c16739d044fc9f69', 'oa', 'assigned', 'grouped', '008', '{"task":{"id":"grouped","name":"review","process":"claim","step":"review","processInstanceId":"6e5feb01-8f6d-4cab-99dc-5c839ad389ea","caseId":"6e5feb01-8f6d-4cab-99dc-5c839ad389ea","businessKey":null,"tenant":"","assignee":"008","owner":null,"priority":50,"created":"2026-03-02T09:00:00+00:00","due":"2026-03-03T09:00:00+00:00"},"facts":{"pool":"#clerk#north"},"names":{}}', '2026-03-02 09:00:00+00', '2026-03-02 09:00:00+00', NULL, NULL, false, NULL, NULL);
INSERT INTO taskwarden.outbox OVERRIDING SYSTEM VALUE VALUES (3, 'e5623400d7f51b55c2f5121d2165eb6c', 'oa', 'assigned', 'forgotten', '007', '{"task":{"id":"forgotten","name":"check","process":"check","step":"check","processInstanceId":"47f6c79e-d27b-4f56-a139-aaf17bc7e7a3","caseId":"028ecf59-e8c5-4587-8986-0dac1f4a8c06","businessKey":"forgetful","tenant":"","assignee":"007","owner":null,"priority":50,"created":"2026-03-02T09:00:00+00:00","due":"2026-03-03T09:00:00+00:00"},"facts":{"pool":"#clerk#north"},"names":{}}', '2026-03-02 09:00:00+00', '2026-03-02 09:00:00+00', NULL, NULL, false, NULL, NULL);
INSERT INTO taskwarden.outcome VALUES (false, '2026-03-02 09:00:10+00', 'forgotten', 'unknown');
INSERT INTO taskwarden.person VALUES ('007', '', '{north}', '{#clerk#north}', NULL, true, NULL, NULL, '{}', 1, NULL, NULL, NULL, NULL);
INSERT INTO taskwarden.person VALUES ('008', '', '{north}', '{#clerk#north}', NULL, true, NULL, NULL, '{}', 1, NULL, NULL, NULL, NULL);
INSERT INTO taskwarden.person VALUES ('m', '', '{north}', '{#head#north}', NULL, true, NULL, NULL, '{}', 1, NULL, NULL, NULL, NULL);
INSERT INTO taskwarden.rule VALUES (false, 'escalate:all-86f2a9ec33de', '2026-03-02 09:00:00+00');
INSERT INTO taskwarden.rule VALUES (false, 'escalate:ba725da96665', '2026-03-02 09:00:00+00');
INSERT INTO taskwarden.rule VALUES (false, 'escalate:none', '2026-03-02 09:00:00+00');
INSERT INTO taskwarden.site VALUES (true, 6736969628425282761, 6, NULL, 1, '2026-03-02 09:00:00+00', 'public');
INSERT INTO taskwarden.swept VALUES (false, '2026-03-02 09:00:00+00');
INSERT INTO taskwarden.turn VALUES (false, '', '#clerk#north', '"007"', 4);
INSERT INTO taskwarden.watch VALUES (false, 'placed', 2, 835734791, '8aa6a077-4840-4cab-820f-6e665a2cc234', '#clerk#north', '007', false, '2026-03-03 09:00:00+00', '2026-03-03 09:00:00+00', false, false, '{"allocate":{"taken":true},"escalate":{"policy":"ba725da96665","live":"2026-03-02T09:00:00Z","arrangement":"all-86f2a9ec33de","due":"2026-03-03T09:00:00Z","own":true,"fired":{"notify af9def due":0}}}', NULL, 'allocate');
INSERT INTO taskwarden.watch VALUES (false, 'grouped', 2, 835734791, '6e5feb01-8f6d-4cab-99dc-5c839ad389ea', '#clerk#north', '008', false, '2026-03-03 09:00:00+00', '2026-03-03 09:00:00+00', false, false, '{"allocate":{"taken":true},"escalate":{"policy":"ba725da96665","live":"2026-03-02T09:00:00Z","arrangement":"all-86f2a9ec33de","due":"2026-03-03T09:00:00Z","own":true,"fired":{"notify af9def due":0}}}', NULL, 'allocate');
INSERT INTO taskwarden.watch VALUES (false, 'own', 2, 835734791, 'f5065bcf-f2a8-41e2-b194-11c427def88e', NULL, 'm', false, '2026-03-03 09:00:00+00', '2026-03-03 09:00:00+00', false, false, '{"escalate":{"policy":"ba725da96665","live":"2026-03-02T09:00:00Z","arrangement":"all-86f2a9ec33de","due":"2026-03-03T09:00:00Z","own":true,"fired":{"notify af9def due":0}}}', NULL, NULL);
INSERT INTO taskwarden.workload VALUES (false, '008', 1, 2097153, 2);
INSERT INTO taskwarden.workload VALUES (false, 'm', 1, 0, 3);
INSERT INTO taskwarden.workload VALUES (false, '007', 1, 4194305, 5);
SELECT pg_catalog.setval('taskwarden.absence_id_seq', 1, false);
SELECT pg_catalog.setval('taskwarden.act_id_seq', 1, false);
SELECT pg_catalog.setval('taskwarden.attempt_id_seq', 1, false);
SELECT pg_catalog.setval('taskwarden.early_return_id_seq', 1, false);
SELECT pg_catalog.setval('taskwarden.outbox_seq_seq', 3, true);
ALTER TABLE ONLY taskwarden.absence
    ADD CONSTRAINT absence_pkey PRIMARY KEY (id);
ALTER TABLE ONLY taskwarden.act
    ADD CONSTRAINT act_pkey PRIMARY KEY (id);
ALTER TABLE ONLY taskwarden.attempt
    ADD CONSTRAINT attempt_pkey PRIMARY KEY (id);
ALTER TABLE ONLY taskwarden.audit
    ADD CONSTRAINT audit_pkey PRIMARY KEY (task_id, serial, "position");
ALTER TABLE ONLY taskwarden.case_record
    ADD CONSTRAINT case_record_pkey PRIMARY KEY (case_id, shadow);
ALTER TABLE ONLY taskwarden.dead_letter
    ADD CONSTRAINT dead_letter_pkey PRIMARY KEY (id);
ALTER TABLE ONLY taskwarden.department
    ADD CONSTRAINT department_pkey PRIMARY KEY (id);
ALTER TABLE ONLY taskwarden.directory_status
    ADD CONSTRAINT directory_status_pkey PRIMARY KEY (only_row);
ALTER TABLE ONLY taskwarden.early_return
    ADD CONSTRAINT early_return_pkey PRIMARY KEY (id);
ALTER TABLE ONLY taskwarden.engine_offset
    ADD CONSTRAINT engine_offset_pkey PRIMARY KEY (only_row);
ALTER TABLE ONLY taskwarden.lease
    ADD CONSTRAINT lease_pkey PRIMARY KEY (name);
ALTER TABLE ONLY taskwarden.migration
    ADD CONSTRAINT migration_pkey PRIMARY KEY (version);
ALTER TABLE ONLY taskwarden.outbox
    ADD CONSTRAINT outbox_pkey PRIMARY KEY (seq);
ALTER TABLE ONLY taskwarden.outcome
    ADD CONSTRAINT outcome_pkey PRIMARY KEY (at, task_id, shadow);
ALTER TABLE ONLY taskwarden.pause
    ADD CONSTRAINT pause_pkey PRIMARY KEY (name);
ALTER TABLE ONLY taskwarden.person
    ADD CONSTRAINT person_pkey PRIMARY KEY (id);
ALTER TABLE ONLY taskwarden.queue
    ADD CONSTRAINT queue_pkey PRIMARY KEY (task_id, shadow, pool);
ALTER TABLE ONLY taskwarden.receipt
    ADD CONSTRAINT receipt_pkey PRIMARY KEY (task_id, seq);
ALTER TABLE ONLY taskwarden.rule
    ADD CONSTRAINT rule_pkey PRIMARY KEY (shadow, key);
ALTER TABLE ONLY taskwarden.site
    ADD CONSTRAINT site_pkey PRIMARY KEY (only_row);
ALTER TABLE ONLY taskwarden.swept
    ADD CONSTRAINT swept_pkey PRIMARY KEY (shadow);
ALTER TABLE ONLY taskwarden.taking
    ADD CONSTRAINT taking_pkey PRIMARY KEY (minute);
ALTER TABLE ONLY taskwarden.turn
    ADD CONSTRAINT turn_pkey PRIMARY KEY (shadow, tenant, pool);
ALTER TABLE ONLY taskwarden.turn_takeover
    ADD CONSTRAINT turn_takeover_pkey PRIMARY KEY (shadow);
ALTER TABLE ONLY taskwarden.watch
    ADD CONSTRAINT watch_pkey PRIMARY KEY (task_id, shadow);
ALTER TABLE ONLY taskwarden.workload
    ADD CONSTRAINT workload_pkey PRIMARY KEY (person, shadow);
CREATE INDEX absence_person ON taskwarden.absence USING btree (person);
CREATE INDEX attempt_channel ON taskwarden.attempt USING btree (channel, at);
CREATE INDEX attempt_recipient ON taskwarden.attempt USING btree (recipient, at);
CREATE INDEX audit_at ON taskwarden.audit USING btree (at);
CREATE INDEX audit_shadow ON taskwarden.audit USING btree (task_id, serial, "position") WHERE shadow;
CREATE INDEX early_return_person ON taskwarden.early_return USING btree (person);
CREATE INDEX outbox_answered ON taskwarden.outbox USING btree (seq) WHERE (answer IS NOT NULL);
CREATE INDEX outbox_digest ON taskwarden.outbox USING btree (digest, seq) WHERE (digest IS NOT NULL);
CREATE INDEX outbox_due ON taskwarden.outbox USING btree (channel, ((failure IS NOT NULL)), due_at, seq) WHERE (due_at IS NOT NULL);
CREATE INDEX outbox_task ON taskwarden.outbox USING btree (task_id, seq);
CREATE INDEX outbox_unheld ON taskwarden.outbox USING btree (channel, ((failure IS NOT NULL)), due_at, seq) WHERE ((due_at IS NOT NULL) AND (kind = ANY (ARRAY['call'::text, 'digest'::text])));
CREATE INDEX queue_order ON taskwarden.queue USING btree (pool, shadow, priority DESC, due, created);
CREATE INDEX watch_overdue ON taskwarden.watch USING btree (deadline) WHERE (counted OR held);
CREATE INDEX watch_waiting ON taskwarden.watch USING btree (case_id) WHERE waiting;
CREATE INDEX watch_wake ON taskwarden.watch USING btree (wake_at) WHERE (wake_at IS NOT NULL);
