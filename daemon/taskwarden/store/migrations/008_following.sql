-- For a write that began before the one ahead of it had committed. It waits for that one, and locks the site's row if
-- it has that one's stamp. Otherwise it fails, which takes back what was written so far.
create function taskwarden.follow(ahead bigint) returns bigint language plpgsql set lock_timeout = '1s' as $$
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
