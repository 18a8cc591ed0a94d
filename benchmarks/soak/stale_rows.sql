-- A fault of release 0.1.0, to show that the soak finds it: a batch takes all its tasks in one statement, even a part
-- that taking its order cancels.
CREATE OR REPLACE FUNCTION tasks_internal.take_batch(request tasks_internal.request, chosen tasks.tasks[], args jsonb)
RETURNS uuid[] LANGUAGE sql AS $$ SELECT tasks_internal.take_tasks(request, chosen, args) $$;
