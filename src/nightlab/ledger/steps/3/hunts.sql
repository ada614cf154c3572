-- The chain of ever better solutions of each instance of a hunt.
CREATE TABLE finds (
    study TEXT NOT NULL REFERENCES studies, instance TEXT NOT NULL, number INTEGER NOT NULL,
    score REAL NOT NULL, objective REAL NOT NULL, solution TEXT NOT NULL,
    candidate INTEGER, program TEXT, seed INTEGER, origin TEXT NOT NULL, credit TEXT NOT NULL,
    stale INTEGER NOT NULL, created REAL NOT NULL,
    PRIMARY KEY (study, instance, number)
);
