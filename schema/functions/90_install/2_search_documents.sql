-- An upgrade leaves every text unread; see 30_tasks/search_index.sql. This indexes all of a usual store, and the newest
-- texts of a large one. The sweep does the rest.

SELECT tasks_internal.index_unread_texts(5000);
