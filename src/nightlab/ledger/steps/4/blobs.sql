-- Small blobs. Large ones, and all of earlier formats, are files.
CREATE TABLE blobs (digest TEXT PRIMARY KEY, content BLOB NOT NULL);
