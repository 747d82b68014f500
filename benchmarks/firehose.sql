CREATE TABLE users (did TEXT PRIMARY KEY, handle TEXT, first_seen TEXT, post_count INTEGER);
CREATE TABLE posts (
    id INTEGER PRIMARY KEY,
    uri TEXT NOT NULL UNIQUE,
    author_did TEXT NOT NULL REFERENCES users (did),
    text TEXT,
    timestamp TEXT NOT NULL,
    language TEXT,
    reply_to INTEGER REFERENCES posts (id)
);
CREATE TABLE hashtags (id INTEGER PRIMARY KEY, tag TEXT UNIQUE);
CREATE TABLE post_hashtags (
    post_id INTEGER REFERENCES posts (id),
    hashtag_id INTEGER REFERENCES hashtags (id),
    PRIMARY KEY (post_id, hashtag_id)
);
CREATE TABLE media (id INTEGER PRIMARY KEY, post_id INTEGER REFERENCES posts (id), type TEXT, size INTEGER);
CREATE INDEX media_by_post ON media (post_id);
