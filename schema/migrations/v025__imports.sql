-- A large import leaves its search index for the sweep.

ALTER TABLE tasks_internal.search_documents ADD unread text;
CREATE INDEX search_unread ON tasks_internal.search_documents (written_at) WHERE unread IS NOT NULL;
