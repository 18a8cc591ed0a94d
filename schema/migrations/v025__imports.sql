-- A large import leaves its search index for the sweep.

CREATE INDEX search_unread ON tasks_internal.search_documents (written_at) WHERE unread IS NOT NULL;
