-- Stand-ins for the tables of Flowable 7.2, cut down to what Taskwarden reads and writes.
-- A test holds each column, key and index to those of the real engine.

create table act_ge_property (
    name_ varchar(64) primary key,
    value_ varchar(300),
    rev_ integer
);
insert into act_ge_property (name_, value_, rev_) values
    ('schema.version', '7.2.0.2', 1),
    ('common.schema.version', '7.2.0.2', 1),
    ('cfg.execution-related-entities-count', 'true', 1),
    ('cfg.task-related-entities-count', 'true', 1);

create table act_ge_bytearray (
    id_ varchar(64) primary key,
    rev_ integer,
    name_ varchar(255),
    deployment_id_ varchar(64),
    bytes_ bytea
);
create index on act_ge_bytearray (deployment_id_);

create table act_re_procdef (
    id_ varchar(64) primary key,
    key_ varchar(255) not null,
    version_ integer not null,
    name_ varchar(255),
    deployment_id_ varchar(64),
    resource_name_ varchar(4000),
    tenant_id_ varchar(255) default '',
    suspension_state_ integer
);

create table act_ru_execution (
    id_ varchar(64) primary key,
    rev_ integer,
    proc_def_id_ varchar(64) references act_re_procdef,
    proc_inst_id_ varchar(64) references act_ru_execution,
    root_proc_inst_id_ varchar(64),
    parent_id_ varchar(64) references act_ru_execution,
    super_exec_ varchar(64) references act_ru_execution,
    act_id_ varchar(255),
    business_key_ varchar(255),
    tenant_id_ varchar(255) default '',
    start_time_ timestamp,
    start_user_id_ varchar(255),
    suspension_state_ integer,
    is_active_ boolean,
    is_scope_ boolean,
    is_mi_root_ boolean,
    is_count_enabled_ boolean,
    id_link_count_ integer
);
create index on act_ru_execution (proc_inst_id_);
create index on act_ru_execution (root_proc_inst_id_);
create index on act_ru_execution (parent_id_);
create index on act_ru_execution (super_exec_);
create index on act_ru_execution (business_key_);

create table act_ru_task (
    id_ varchar(64) primary key,
    rev_ integer,
    proc_def_id_ varchar(64) references act_re_procdef,
    proc_inst_id_ varchar(64) references act_ru_execution,
    execution_id_ varchar(64) references act_ru_execution,
    scope_id_ varchar(255),
    scope_type_ varchar(255),
    parent_task_id_ varchar(64),
    task_def_key_ varchar(255),
    name_ varchar(255),
    description_ varchar(4000),
    category_ varchar(255),
    form_key_ varchar(255),
    tenant_id_ varchar(255) default '',
    assignee_ varchar(255),
    owner_ varchar(255),
    delegation_ varchar(64),
    priority_ integer,
    create_time_ timestamp,
    claim_time_ timestamp,
    due_date_ timestamp,
    state_ varchar(255),
    suspension_state_ integer,
    is_count_enabled_ boolean,
    id_link_count_ integer
);
create index on act_ru_task (proc_inst_id_);
create index on act_ru_task (execution_id_);
create index on act_ru_task (create_time_);

create table act_ru_actinst (
    id_ varchar(64) primary key,
    rev_ integer default 1,
    proc_def_id_ varchar(64) not null,
    proc_inst_id_ varchar(64) not null,
    execution_id_ varchar(64) not null,
    task_id_ varchar(64),
    call_proc_inst_id_ varchar(64),
    act_id_ varchar(255) not null,
    act_name_ varchar(255),
    act_type_ varchar(255) not null,
    tenant_id_ varchar(255) default '',
    assignee_ varchar(255),
    start_time_ timestamp not null,
    end_time_ timestamp,
    delete_reason_ varchar(4000)
);
create index on act_ru_actinst (task_id_);
create index on act_ru_actinst (proc_inst_id_);
create index on act_ru_actinst (execution_id_, act_id_);

create table act_ru_identitylink (
    id_ varchar(64) primary key,
    rev_ integer,
    type_ varchar(255),
    user_id_ varchar(255),
    group_id_ varchar(255),
    task_id_ varchar(64) references act_ru_task,
    proc_inst_id_ varchar(64) references act_ru_execution,
    proc_def_id_ varchar(64) references act_re_procdef
);
create index on act_ru_identitylink (proc_inst_id_);
create index on act_ru_identitylink (task_id_);
create index on act_ru_identitylink (user_id_);

create table act_ru_variable (
    id_ varchar(64) primary key,
    rev_ integer,
    proc_inst_id_ varchar(64) references act_ru_execution,
    execution_id_ varchar(64) references act_ru_execution,
    task_id_ varchar(64),
    name_ varchar(255) not null,
    type_ varchar(255) not null,
    text_ varchar(4000),
    text2_ varchar(4000),
    long_ bigint,
    double_ double precision,
    bytearray_id_ varchar(64) references act_ge_bytearray
);
create index on act_ru_variable (proc_inst_id_);
create index on act_ru_variable (execution_id_);
create index on act_ru_variable (task_id_);

create table act_hi_procinst (
    id_ varchar(64) primary key,
    rev_ integer default 1,
    proc_def_id_ varchar(64) not null,
    proc_inst_id_ varchar(64) not null unique,
    super_process_instance_id_ varchar(64),
    business_key_ varchar(255),
    tenant_id_ varchar(255) default '',
    start_user_id_ varchar(255),
    start_time_ timestamp not null,
    end_time_ timestamp,
    delete_reason_ varchar(4000)
);
create index on act_hi_procinst (super_process_instance_id_);
create index on act_hi_procinst (business_key_);

create table act_hi_taskinst (
    id_ varchar(64) primary key,
    rev_ integer default 1,
    proc_def_id_ varchar(64),
    proc_inst_id_ varchar(64),
    execution_id_ varchar(64),
    task_def_key_ varchar(255),
    name_ varchar(255),
    tenant_id_ varchar(255) default '',
    assignee_ varchar(255),
    owner_ varchar(255),
    completed_by_ varchar(255),
    parent_task_id_ varchar(64),
    priority_ integer,
    start_time_ timestamp not null,
    claim_time_ timestamp,
    due_date_ timestamp,
    end_time_ timestamp,
    last_updated_time_ timestamp,
    state_ varchar(255),
    delete_reason_ varchar(4000)
);
create index on act_hi_taskinst (proc_inst_id_);

create table act_hi_actinst (
    id_ varchar(64) primary key,
    rev_ integer default 1,
    proc_def_id_ varchar(64) not null,
    proc_inst_id_ varchar(64) not null,
    execution_id_ varchar(64) not null,
    task_id_ varchar(64),
    call_proc_inst_id_ varchar(64),
    act_id_ varchar(255) not null,
    act_name_ varchar(255),
    act_type_ varchar(255) not null,
    tenant_id_ varchar(255) default '',
    assignee_ varchar(255),
    start_time_ timestamp not null,
    end_time_ timestamp,
    delete_reason_ varchar(4000)
);
create index on act_hi_actinst (proc_inst_id_, act_id_);
create index on act_hi_actinst (execution_id_, act_id_);

create table act_hi_identitylink (
    id_ varchar(64) primary key,
    type_ varchar(255),
    user_id_ varchar(255),
    group_id_ varchar(255),
    task_id_ varchar(64),
    proc_inst_id_ varchar(64),
    create_time_ timestamp
);
create index on act_hi_identitylink (proc_inst_id_);
create index on act_hi_identitylink (task_id_);
create index on act_hi_identitylink (user_id_);

create table act_hi_comment (
    id_ varchar(64) primary key,
    type_ varchar(255),
    action_ varchar(255),
    time_ timestamp not null,
    user_id_ varchar(255),
    task_id_ varchar(64),
    proc_inst_id_ varchar(64),
    message_ varchar(4000),
    full_msg_ bytea
);
