-- A duplicate shares its id with the candidate that it repeats, so a mark names its candidate by number too.
ALTER TABLE marks ADD COLUMN number INTEGER;
UPDATE marks SET number = (SELECT min(number) FROM candidates WHERE study = marks.study AND id = marks.candidate);
