-- The audit is kept for ever. With these, a period of it and what shadow mode decided cost no more for all the rest.
create index audit_at on taskwarden.audit (at);
create index audit_shadow on taskwarden.audit (task_id, serial, position) where shadow;
