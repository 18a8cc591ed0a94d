-- What each table is for, and each column whose name doesn't say. psql's \d+ shows these, and
-- docs/reference/tables.md is generated from them.

COMMENT ON TABLE tasks.tasks IS 'The live tasks, open or finished.';
COMMENT ON COLUMN tasks.tasks.content IS 'The title.';
COMMENT ON COLUMN tasks.tasks.priority IS '0 (none) to 3 (urgent). A slice with none ranks by its story''s.';
COMMENT ON COLUMN tasks.tasks.repo IS 'The short name of the repository that the work is in.';
COMMENT ON COLUMN tasks.tasks.repo_path IS 'That repository''s whole path, such as acme/api, if it is known.';
COMMENT ON COLUMN tasks.tasks.target IS 'A free label for what the work is aimed at.';
COMMENT ON COLUMN tasks.tasks.source IS 'Where it came from. "inbox" makes it untrusted.';
COMMENT ON COLUMN tasks.tasks.kind IS '"story", "slice", or null for a task that stands alone.';
COMMENT ON COLUMN tasks.tasks.parent_id IS 'The story of a slice.';
COMMENT ON COLUMN tasks.tasks.correlation_id IS 'A caller''s own name for a thread of work.';
COMMENT ON COLUMN tasks.tasks.allowed_profiles IS 'If set, only these may take it. An order''s participants.';
COMMENT ON COLUMN tasks.tasks.due_is_day IS 'The due date is a whole day, stored as its midnight in UTC.';
COMMENT ON COLUMN tasks.tasks.holder IS 'The profile that is working on it.';
COMMENT ON COLUMN tasks.tasks.session IS 'The holder''s session.';
COMMENT ON COLUMN tasks.tasks.blocked IS 'It waits for a dependency, a claim condition, an answer, a time or its branch.';
COMMENT ON COLUMN tasks.tasks.stale IS 'The sweep found it in progress for over a day.';
COMMENT ON COLUMN tasks.tasks.input_cid IS 'The content id of a typed task''s input.';
COMMENT ON COLUMN tasks.tasks.attempt IS 'The number of its latest attempt.';
COMMENT ON COLUMN tasks.tasks.accepted_attempt IS 'The number of the attempt whose result counts.';
COMMENT ON COLUMN tasks.tasks.dispatch_timeout IS 'Seconds from a claim to its first heartbeat.';
COMMENT ON COLUMN tasks.tasks.running_timeout IS 'Seconds that one attempt may run.';
COMMENT ON COLUMN tasks.tasks.expires_at IS 'When it expires if it is still pending.';
COMMENT ON COLUMN tasks.tasks.is_order IS 'It has terms. The columns from here to suspended_at are for orders alone.';
COMMENT ON COLUMN tasks.tasks.reviewer IS 'Who judges the order in place of its poster.';
COMMENT ON COLUMN tasks.tasks.declined IS 'The profiles that turned the order down.';
COMMENT ON COLUMN tasks.tasks.reviewers_above IS 'The reviewers of the orders that this one is a part of.';
COMMENT ON COLUMN tasks.tasks.price IS 'Credits for the worker. A chosen bid replaces the posted price.';
COMMENT ON COLUMN tasks.tasks.bond IS 'Credits that the worker puts up.';
COMMENT ON COLUMN tasks.tasks.viewers IS 'Who sees it, as names with spaces between them. An index key.';
COMMENT ON COLUMN tasks.tasks.lane IS 'Who may take it, with its repository, type and trust. An index key.';
COMMENT ON COLUMN tasks.tasks.urgency IS '3 minus the priority: its own, or else its story''s. An index key.';
COMMENT ON COLUMN tasks.tasks.self_ended IS 'Of a story: it ended with its last slice, so a new slice reopens it.';
COMMENT ON COLUMN tasks.tasks.arrival IS 'A counter that orders tasks of the same age. An index key.';
COMMENT ON COLUMN tasks.tasks.acceptance IS 'What must be true when it is done, or null.';
COMMENT ON COLUMN tasks.tasks.not_before IS 'Nobody may start it before then.';
COMMENT ON COLUMN tasks.tasks.deferred_until IS 'A copy of not_before, which is cleared once that time has come.';
COMMENT ON COLUMN tasks.tasks.every IS 'How often it comes back. It moves on to the next turn when this one ends.';
COMMENT ON COLUMN tasks.tasks.series IS 'The id of its first turn, once a recurring task has had a second.';
COMMENT ON COLUMN tasks.tasks.cadence IS 'The timetable of a recurring task, and this turn''s number on it.';
COMMENT ON COLUMN tasks.tasks.on_hold IS 'It is a follow-up that nobody may take until it is let go. "held" in JSON.';
COMMENT ON COLUMN tasks.tasks.retried_after IS 'Its latest attempt when it was last retried. Only later ones use up tries.';
COMMENT ON COLUMN tasks.tasks.judges IS 'Of a judgment: the task whose result it scores.';

COMMENT ON TABLE tasks.task_archive IS 'Archived tasks. A row moves here whole, and back if the task is reopened.';

COMMENT ON TABLE tasks.task_dependencies IS 'Each row makes one task wait until another is completed.';

COMMENT ON TABLE tasks.task_links IS 'Links that never block. A row reads: the task, its type, the other task.';

COMMENT ON TABLE tasks.task_notes IS 'What agents want a later session to know. Rows are only added while their task exists.';

COMMENT ON TABLE tasks.task_events IS 'The history of every task and model run. Rows are only added, until retention removes them.';
COMMENT ON COLUMN tasks.task_events.task_id IS 'The task, or the model run.';
COMMENT ON COLUMN tasks.task_events.position IS
    'Its place in the feed. Ids don''t commit in order, so a reader assigns this afterwards.';
COMMENT ON COLUMN tasks.task_events.changes IS 'The old and the new value of each edited field.';
COMMENT ON COLUMN tasks.task_events.no_notify IS 'The caller asked for no notification.';
COMMENT ON COLUMN tasks.task_events.detail IS 'Further facts, which depend on the kind.';

COMMENT ON TABLE tasks.task_types IS 'Every version of each task type. A row never changes.';
COMMENT ON COLUMN tasks.task_types.policy IS 'How a worker runs it: its workspace, its session, and whether it judges.';
COMMENT ON COLUMN tasks.task_types.created_by IS '"system" for a built-in type.';

COMMENT ON TABLE tasks.task_specs IS
    'What is fixed when a task is added, and too large for a row that each claim rewrites.';
COMMENT ON COLUMN tasks.task_specs.task_references IS 'The outputs and artifacts that it builds on.';
COMMENT ON COLUMN tasks.task_specs.workspace IS 'Where a worker runs it: none, shared_mount or dedicated_worktree.';
COMMENT ON COLUMN tasks.task_specs.judgment_binds IS 'It is a judgment that an editor of its target added.';
COMMENT ON COLUMN tasks.task_specs.branch_root IS 'For a continuation, the task that began its branch.';

COMMENT ON COLUMN tasks.tasks.checked IS 'Only proof completes it: "check" on its own branch, or "land" on another.';
COMMENT ON COLUMN tasks.task_specs.chose_max_attempts IS 'Its max_attempts was given, and is no default.';
COMMENT ON COLUMN tasks.task_questions.kind IS 'Set if a landing asked it, and the store acts on the answer.';

COMMENT ON TABLE tasks.task_landings IS 'How far a checked task has come on its way to completion.';
COMMENT ON COLUMN tasks.task_landings.attempt IS 'The latest attempt of a checking worker, which the token is for.';
COMMENT ON COLUMN tasks.task_landings.branch IS 'Where it is to land. Null if it is only checked.';
COMMENT ON COLUMN tasks.task_landings.command IS 'A worker''s command line that would land it. Only ever printed.';
COMMENT ON COLUMN tasks.task_landings.follow_ups IS 'Tasks that its agent adds may run without being let go.';
COMMENT ON COLUMN tasks.task_landings.tries IS 'How many attempts may count.';
COMMENT ON COLUMN tasks.task_landings.runs IS 'The attempts in which an agent ran.';
COMMENT ON COLUMN tasks.task_landings.summary IS 'With output, the result that is proposed.';
COMMENT ON COLUMN tasks.task_landings.tip_commit IS 'The tip that its agent last worked on.';
COMMENT ON COLUMN tasks.task_landings.base_commit IS 'The tip, with the branches of its prerequisites merged in.';
COMMENT ON COLUMN tasks.task_landings.work_commit IS 'The work that awaits checks or approval. Null if an agent must run.';
COMMENT ON COLUMN tasks.task_landings.approved_commit IS 'The work that the owner said yes to.';
COMMENT ON COLUMN tasks.task_landings.judgment IS 'The judge''s verdict and words, and a hash of the change that it read.';
COMMENT ON COLUMN tasks.task_landings.candidates IS 'Each checked commit that was about to land, with its branch.';
COMMENT ON COLUMN tasks.task_landings.proven_attempt IS 'The attempt that proof completed.';

COMMENT ON TABLE tasks.task_evidence IS 'Each run of a check on a task''s change.';
COMMENT ON COLUMN tasks.task_evidence.output IS 'The end of what it printed, with secrets masked.';
COMMENT ON COLUMN tasks.task_evidence.output_sha256 IS 'The hash of that.';

COMMENT ON TABLE tasks.task_attempts IS 'Each try at a task, with its lease and its result.';
COMMENT ON COLUMN tasks.task_attempts.lease_seconds IS
    'Null for an attempt that was started and not claimed, which never times out.';
COMMENT ON COLUMN tasks.task_attempts.lease_ends_at IS 'The earliest of its timeouts. Null once it has ended.';
COMMENT ON COLUMN tasks.task_attempts.running_ends_at IS 'When its running timeout ends, whatever its heartbeats.';
COMMENT ON COLUMN tasks.task_attempts.progress IS 'From 0 to 1.';
COMMENT ON COLUMN tasks.task_attempts.output_cid IS 'The content id of the output.';
COMMENT ON COLUMN tasks.task_attempts.usage IS 'What the agent reports having used, such as tokens.';
COMMENT ON COLUMN tasks.task_attempts.runtime IS 'What the worker reports of where it runs, such as the branch.';
COMMENT ON COLUMN tasks.task_attempts.branch IS 'The git branch that its agent had checked out when last heard from.';
COMMENT ON COLUMN tasks.task_attempts.waiting_since IS 'When its agent asked the question that is still open.';
COMMENT ON COLUMN tasks.task_attempts.counts IS 'Whether it counts toward max_attempts.';
COMMENT ON COLUMN tasks.task_attempts.awaits_answer IS 'Its agent asked a question, and has not read the answer.';
COMMENT ON COLUMN tasks.task_attempts.banked_lease IS 'lease_ends_at as it stood when the question was asked.';
COMMENT ON COLUMN tasks.task_attempts.banked_running IS 'running_ends_at as it stood when the question was asked.';

COMMENT ON TABLE tasks.task_messages IS 'What attempts say while they run.';
COMMENT ON COLUMN tasks.task_messages.seq IS 'Counts from 1 within the task, across its attempts.';

COMMENT ON TABLE tasks.task_artifacts IS 'Files that go into a task or come out of an attempt.';
COMMENT ON COLUMN tasks.task_artifacts.attempt IS 'Zero for an input.';
COMMENT ON COLUMN tasks.task_artifacts.cid IS 'The content id of its bytes.';

COMMENT ON TABLE tasks.task_checkpoints IS 'An agent''s saved session, one for each attempt.';

COMMENT ON TABLE tasks.task_questions IS 'Questions to the owner, and their answers.';
COMMENT ON COLUMN tasks.task_questions.options IS 'Answers that the owner can pick with a button.';

COMMENT ON TABLE tasks.task_metadata IS 'What an imported task held that has no column here.';

COMMENT ON TABLE tasks_internal.retention IS
    'One row: how long ended tasks keep each kind of data, or null for ever, and how far the sweep has come.';
COMMENT ON COLUMN tasks_internal.retention.walked_to IS 'The last id that this lap has looked at.';
COMMENT ON COLUMN tasks_internal.retention.rests_until IS 'When the next lap may begin.';
COMMENT ON COLUMN tasks_internal.retention.feed_gaps_end IS 'The last place in the feed whose event was removed.';
COMMENT ON COLUMN tasks_internal.retention.feed_whole_since IS 'The time of the latest event that was removed.';
COMMENT ON TABLE tasks_internal.removals IS 'When retention last removed each kind of data from a task.';
COMMENT ON TABLE tasks_internal.forgotten_tasks IS
    'Pruned tasks whose history is gone too, so that no import or restore brings them back.';
COMMENT ON TABLE tasks_internal.removed_usage IS 'The cost of the attempts whose events were removed, by the hour.';

COMMENT ON TABLE tasks.task_orders IS
    'Each order''s terms as they were posted. Those that can change are also columns of the task.';
COMMENT ON COLUMN tasks.task_orders.delegated_from IS 'The order that this one is a part of.';
COMMENT ON COLUMN tasks.task_orders.depth IS 'How many orders are above it.';
COMMENT ON COLUMN tasks.task_orders.chose IS 'How its worker was picked: by a bid, or by taking it first.';
COMMENT ON COLUMN tasks.task_orders.banked_expiry IS 'While it is suspended, when it would have expired.';
COMMENT ON COLUMN tasks.task_orders.banked_lease IS 'While it is suspended, when its lease would have ended.';

COMMENT ON TABLE tasks.task_reviews IS 'One for each attempt at an order that was submitted or reported as failed.';
COMMENT ON COLUMN tasks.task_reviews.checks IS 'The result of each criterion''s machine check.';
COMMENT ON COLUMN tasks.task_reviews.opinion IS 'A model''s view, which decides nothing by itself.';
COMMENT ON COLUMN tasks.task_reviews.decides_at IS
    'When the sweep decides. Null for an order with no price, and once it is decided.';
COMMENT ON COLUMN tasks.task_reviews.bond IS 'What became of the worker''s bond.';

COMMENT ON TABLE tasks.task_bids IS 'Offers to do an order. Only the bidder and the poster see one.';
COMMENT ON COLUMN tasks.task_bids.id IS 'Never reused, so that a bid can''t change while the poster is choosing it.';

COMMENT ON TABLE tasks.ledger_accounts IS 'The balance of each profile, and of "@platform".';

COMMENT ON TABLE tasks.ledger_holds IS 'Credits that are set aside for an order''s price or bond.';
COMMENT ON COLUMN tasks.ledger_holds.settled_at IS 'When they were paid out or returned.';

COMMENT ON TABLE tasks.ledger_transfers IS 'Every movement of credits. Rows are only added.';
COMMENT ON COLUMN tasks.ledger_transfers.debit IS 'The account that pays. New credits come from "@mint".';
COMMENT ON COLUMN tasks.ledger_transfers.credit IS 'The account that receives. Credits on hold are in "@held".';

COMMENT ON TABLE tasks.receipt_keys IS 'The public keys that verify receipts. No private key enters the database.';
COMMENT ON COLUMN tasks.receipt_keys.retired_at IS 'Null for the current key.';

COMMENT ON TABLE tasks.receipts IS 'The proof of each accepted order. It outlives its task.';
COMMENT ON COLUMN tasks.receipts.viewers IS 'Who saw the order when it was accepted.';
COMMENT ON COLUMN tasks.receipts.body IS 'The bytes that are signed, as RFC 8785 JSON.';
COMMENT ON COLUMN tasks.receipts.signature IS 'Null until it is signed.';

COMMENT ON TABLE tasks.model_runs IS 'The record of one-shot model calls.';
COMMENT ON COLUMN tasks.model_runs.task IS 'The name of the model task, not a task id.';
COMMENT ON COLUMN tasks.model_runs.calls IS 'How many requests it made to the model.';
COMMENT ON COLUMN tasks.model_runs.number IS 'Orders the runs, for paging.';

COMMENT ON TABLE tasks.schema_version IS 'The migrations that have been applied.';
COMMENT ON COLUMN tasks.schema_version.functions_checksum IS
    'Null for a version that the runner passed on its way to a later one.';

COMMENT ON TABLE tasks_internal.store IS 'One row of settings for the whole store.';
COMMENT ON COLUMN tasks_internal.store.role_prefix IS 'The start of the names of this store''s database roles.';
COMMENT ON COLUMN tasks_internal.store.console_url IS 'Where the links to tasks point.';

COMMENT ON TABLE tasks_internal.profiles IS
    'The agents and the owner. A removed one keeps its row, because its tasks still name it.';
COMMENT ON COLUMN tasks_internal.profiles.is_orchestrator IS 'It may add and edit fleet tasks.';

COMMENT ON TABLE tasks_internal.passwords IS
    'The SCRAM verifier of each login, for backups. Only a superuser could read it from the server.';

COMMENT ON TABLE tasks_internal.tokens IS 'Bearer tokens for the HTTP server.';
COMMENT ON COLUMN tasks_internal.tokens.hash IS 'The token''s SHA-256, in hex.';

COMMENT ON TABLE tasks_internal.teams IS 'The teams.';

COMMENT ON COLUMN tasks_internal.teams.made_for IS 'The key of the repository, if `share` made this team.';
COMMENT ON COLUMN tasks_internal.teams.has_everyone IS 'Agents that are added later join it.';
COMMENT ON TABLE tasks_internal.shares IS 'The repositories whose new tasks are a team''s.';
COMMENT ON COLUMN tasks_internal.shares.shared_by IS 'Whose new tasks it covers. The owner''s covers every member''s.';
COMMENT ON TABLE tasks_internal.team_members IS
    'Who is in which team. A member may be named before its profile exists.';

COMMENT ON TABLE tasks_internal.client_projects IS 'The projects that no fleet task may name.';

COMMENT ON TABLE tasks_internal.feed_stretches IS
    'The places in the feed of a large backlog of events, until the sweep has written them into the events.';
COMMENT ON COLUMN tasks_internal.feed_stretches.first_position IS 'The place of the event `first_id`. Each later id has the next.';

COMMENT ON TABLE tasks_internal.search_documents IS
    'The words of each task and note. Kept apart, so that a status change leaves their index alone.';
COMMENT ON COLUMN tasks_internal.search_documents.written_at IS 'When it was first indexed. A search reads the newest first.';
COMMENT ON COLUMN tasks_internal.search_documents.unread IS 'The text in lower case, for as long as the document is still to be made from it.';
COMMENT ON COLUMN tasks_internal.search_documents.note_id IS 'Zero for the task''s own text.';

COMMENT ON TABLE tasks_internal.restored_entries IS
    'The task that a restore matched to, or made from, an entry of a saved list.';
COMMENT ON COLUMN tasks_internal.restored_entries.entry_key IS 'The entry''s id, or a hash of its title.';

COMMENT ON TABLE tasks_internal.watches IS 'Which tasks to recheck when another changes status.';
COMMENT ON COLUMN tasks_internal.watches.watched IS
    'A task that a claim condition or a reference names, or an earlier one on the same branch.';
COMMENT ON COLUMN tasks_internal.watches.until_it_ends IS 'The watcher is blocked until the watched task has ended.';

COMMENT ON TABLE tasks_internal.idempotency_keys IS 'What each of a profile''s idempotency keys has stored.';
COMMENT ON COLUMN tasks_internal.idempotency_keys.task_id IS 'The task that the key added, if it added one.';
COMMENT ON COLUMN tasks_internal.idempotency_keys.outcome IS 'For any other write, the ids of what it stored.';
COMMENT ON COLUMN tasks_internal.idempotency_keys.expires_at IS
    'When the sweep may delete it. NULL if it lasts as long as its task.';
COMMENT ON COLUMN tasks_internal.idempotency_keys.request_digest IS
    'Tells a repeat of the request from a different one.';

COMMENT ON TABLE tasks_internal.blobs IS 'The bytes of artifacts and checkpoints, stored once under their content id.';

COMMENT ON TABLE tasks_internal.staged_blobs IS 'Files that wait, for 48 hours, to become the input of a new task.';
COMMENT ON COLUMN tasks_internal.staged_blobs.team IS 'Its members may use the file too.';

COMMENT ON TABLE tasks_internal.waiters IS
    'Who is waiting for work, and so wants a NOTIFY. Unlogged, because waiters also poll.';

COMMENT ON TABLE tasks_internal.redaction_pads IS
    'One-time pads, under which `redact` sends a secret so that no log shows it. Each is deleted when it is used.';

COMMENT ON TABLE tasks_internal.subscriptions IS
    'Whose changes go to which Telegram chat. The owner''s row stands for everyone''s.';
COMMENT ON COLUMN tasks_internal.subscriptions.chat_moved_to IS
    'The new id that Telegram gave a group when it became a supergroup.';

COMMENT ON TABLE tasks_internal.outbox IS 'Notifications that are still to be delivered.';
COMMENT ON COLUMN tasks_internal.outbox.status IS 'The task''s new status, "question", "alert" or "digest".';
COMMENT ON COLUMN tasks_internal.outbox.alert IS 'The text of a worker''s alert. task_id is then the worker''s id.';
COMMENT ON COLUMN tasks_internal.outbox.refused_at IS
    'When Telegram refused it. It then stays for a week, for the doctor.';

COMMENT ON TABLE tasks_internal.notify_troubles IS 'Why a profile''s notifier can''t send, or can''t hear answers.';
COMMENT ON COLUMN tasks_internal.notify_troubles.seen_at IS 'When it last happened.';
COMMENT ON COLUMN tasks_internal.subscriptions.quiet_until IS 'The end of the quiet hours that its notifier last met.';

COMMENT ON TABLE tasks_internal.sign_in_links IS 'Links that open one session of the console, for a short while.';
COMMENT ON COLUMN tasks_internal.sign_in_links.salt IS 'With the link''s code, it gives the session''s token.';
COMMENT ON COLUMN tasks_internal.sign_in_links.made_by IS 'The session that asked for the link, which ends with it.';
COMMENT ON COLUMN tasks_internal.tokens.parent IS 'The token that a session of the console was opened with.';

COMMENT ON TABLE tasks_internal.sending_turns IS 'Lets one notifier at a time send to a chat.';
COMMENT ON COLUMN tasks_internal.sending_turns.turn IS 'Names the turn that is under way, if any.';
COMMENT ON COLUMN tasks_internal.sending_turns.busy_until IS
    'When the turn lapses. Between turns, when the next message may go.';

COMMENT ON TABLE tasks_internal.question_messages IS
    'Which Telegram message asked which question, or for a verdict on which attempt, so that a reply finds it.';
COMMENT ON COLUMN tasks_internal.question_messages.text IS 'Null once the message says what was decided.';
COMMENT ON COLUMN tasks_internal.subscriptions.digest_queued_at IS 'Work before this has had its digest.';
COMMENT ON COLUMN tasks_internal.subscriptions.digest_day IS 'The latest day that has had its daily digest.';
COMMENT ON COLUMN tasks_internal.subscriptions.digest_sent_at IS 'Where the period of the next digest begins.';

COMMENT ON TABLE tasks_internal.watched_runs IS 'The workers whose end, or silence, goes to Telegram.';
COMMENT ON COLUMN tasks_internal.watched_runs.worked_at IS 'When it last had a task in hand.';
COMMENT ON COLUMN tasks_internal.watched_runs.missed_at IS 'When a notifier first found it vanished.';
COMMENT ON COLUMN tasks_internal.watched_runs.is_lost IS 'It stayed silent after that.';

COMMENT ON TABLE tasks_internal.listening_turns IS 'Lets one notifier at a time read a bot''s updates.';
COMMENT ON COLUMN tasks_internal.listening_turns.conflicts IS 'How often in a row another program was in the way.';
COMMENT ON COLUMN tasks_internal.listening_turns.handled IS 'Updates that are dealt with, but may come again.';

COMMENT ON TABLE tasks_internal.checkouts IS 'The top folders of repositories, so that paths go to Telegram as relative.';

COMMENT ON TABLE tasks.facts IS 'What `remember` keeps for the briefs and prompts of a repository.';
COMMENT ON COLUMN tasks.facts.viewers IS 'Who sees it, spelled as for a task.';
COMMENT ON COLUMN tasks.facts.task_id IS 'The task whose run under a worker added it.';
COMMENT ON COLUMN tasks.facts.held IS 'It comes from a checked run, and is in no brief or prompt until it is let go.';

COMMENT ON TABLE tasks.workers IS 'Each run of `task-db worker`, as it last reported itself. Kept for 30 days.';
COMMENT ON COLUMN tasks.workers.branch IS 'The branch that it lands on.';
COMMENT ON COLUMN tasks.workers.reason IS 'Why it is parked or has stopped.';
COMMENT ON COLUMN tasks.workers.slots IS 'The task, attempt, stage and usage of each slot that is busy.';
COMMENT ON COLUMN tasks.workers.seen_at IS 'When it last reported.';

COMMENT ON TABLE tasks.worker_alerts IS 'What a worker had to tell the owner, such as a red tip.';

COMMENT ON TABLE tasks_internal.digest_readings IS 'When a person last read each profile''s digest.';
COMMENT ON COLUMN tasks_internal.digest_readings.since IS 'Where the period that they read began.';

COMMENT ON TABLE tasks_internal.sweeps IS 'When each profile last ran the sweep.';

COMMENT ON TABLE tasks_internal.recorded_catalogue IS
    'The schema as the migration runner left it, for the doctor to compare with.';
