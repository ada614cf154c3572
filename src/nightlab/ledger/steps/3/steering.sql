-- The user's notes to a study's proposers.
CREATE TABLE steering (
    study TEXT NOT NULL REFERENCES studies, number INTEGER NOT NULL, text TEXT NOT NULL, created REAL NOT NULL,
    first_shown REAL, withdrawn REAL,
    PRIMARY KEY (study, number)
);
