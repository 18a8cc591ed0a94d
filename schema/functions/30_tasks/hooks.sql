-- The only calls from a lower layer to a higher one.
--
-- An order is a task with terms, so adding, editing, claiming or finishing a task may have to apply the rules of
-- 60_orders. Those calls all pass through the hooks here, and tests/sql/test_layers.py allows no others. A hook holds
-- no rule of its own. Most are called only for an order, and PostgreSQL inlines them, so a plain task pays nothing.

-- A task is about to be added, and its call has a key of `term_keys`. Returns it, made an order if the terms say so.
CREATE OR REPLACE FUNCTION tasks_internal.hook_before_add(request tasks_internal.request, task tasks.tasks, args jsonb)
RETURNS tasks.tasks LANGUAGE sql AS $$ SELECT tasks_internal.with_terms(request, task, args) $$;

-- An order has just been inserted.
CREATE OR REPLACE FUNCTION tasks_internal.hook_after_add(request tasks_internal.request, task tasks.tasks, args jsonb)
RETURNS void LANGUAGE sql AS $$ SELECT tasks_internal.freeze_terms(request, task, args) $$;

-- An order's fields are about to change from `stored` to `task`. It may refuse.
CREATE OR REPLACE FUNCTION tasks_internal.hook_before_edit(stored tasks.tasks, task tasks.tasks)
RETURNS void LANGUAGE sql AS $$ SELECT tasks_internal.check_order_edit(stored, task) $$;

-- An order is about to be claimed by its id. It may refuse.
CREATE OR REPLACE FUNCTION tasks_internal.hook_before_claim(request tasks_internal.request, task tasks.tasks)
RETURNS void LANGUAGE sql AS $$ SELECT tasks_internal.check_take(request, task) $$;

-- An order's worker is submitting this output. It may refuse.
CREATE OR REPLACE FUNCTION tasks_internal.hook_before_submit(task tasks.tasks, output jsonb)
RETURNS void LANGUAGE sql AS $$ SELECT tasks_internal.check_order_output(task, output) $$;

-- An order's worker has submitted, or reported a failure. It moves the order on, and returns it as it then stands.
CREATE OR REPLACE FUNCTION tasks_internal.hook_after_result(
    request tasks_internal.request, task tasks.tasks, detail jsonb
) RETURNS tasks.tasks LANGUAGE sql AS $$ SELECT tasks_internal.open_review(request, task, detail) $$;

-- An order's status has changed, by whatever route.
CREATE OR REPLACE FUNCTION tasks_internal.hook_after_move(old_status text, task tasks.tasks)
RETURNS void LANGUAGE sql AS $$ SELECT tasks_internal.settle_order(old_status, task) $$;

-- The value of "terms" in an order's JSON.
CREATE OR REPLACE FUNCTION tasks_internal.hook_terms_json(task tasks.tasks)
RETURNS jsonb LANGUAGE sql STABLE AS $$ SELECT tasks_internal.terms_json(task) $$;

-- The keys to add when any task is shown in full or handed in: "review" for an order, and none for another task.
CREATE OR REPLACE FUNCTION tasks_internal.hook_detail_json(task tasks.tasks)
RETURNS jsonb LANGUAGE sql STABLE AS $$ SELECT tasks_internal.review_part(task) $$;
