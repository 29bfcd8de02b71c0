"""From a document to the tables that replay and every engine read."""
