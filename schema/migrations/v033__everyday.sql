-- The brief and the digest plan fewer statements, and the digest names a branch as the brief does.
DROP FUNCTION IF EXISTS tasks_internal.branch_of(tasks.tasks);
DROP FUNCTION IF EXISTS tasks_internal.digest_failures(timestamptz);
DROP FUNCTION IF EXISTS tasks_internal.brief_in_hand(tasks.tasks, text);
