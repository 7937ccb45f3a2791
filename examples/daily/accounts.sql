CREATE TABLE accounts (account TEXT PRIMARY KEY, name TEXT, email TEXT, town TEXT, changed TEXT);
INSERT INTO accounts VALUES
  ('A-101', 'Edith Varga', 'edith@example.org', 'Ludlow', '2026-01-12 09:30:00'),
  ('A-102', 'Callum Osei', 'callum@example.org', 'Perth', '2026-02-03 17:05:00'),
  ('A-103', 'Ines Marlow', 'ines@example.org', 'Truro', '2026-02-26 11:48:00');
